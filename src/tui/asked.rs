//! Answers that come from another thread.

/// A result whose error is ready to show.
pub type Outcome<T> = Result<T, String>;

/// The latest answer to a question that keeps changing.
pub struct Asked<Question, Reply> {
    question: Option<Question>,
    pub reply: Option<Reply>,
}

impl<Question, Reply> Default for Asked<Question, Reply> {
    fn default() -> Self {
        Self { question: None, reply: None }
    }
}

impl<Question: Clone + PartialEq, Reply> Asked<Question, Reply> {
    /// The question, if it is not the one that was asked last.
    pub fn ask(&mut self, question: Question) -> Option<Question> {
        (self.question.as_ref() != Some(&question)).then(|| self.question.insert(question).clone())
    }

    /// Has the same question asked again, since its answer may have changed.
    pub fn repeat(&mut self) {
        self.question = None;
    }
}
