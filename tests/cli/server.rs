//! An HTTP server on this machine, which stands in for the Hub and for the sources of data sets.

use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    pub target: String,
    /// The request line and the headers.
    pub head: String,
    pub body: String,
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// An answer that announces all of `body`. `status` may go on with headers.
pub fn answer(status: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

impl Server {
    /// `respond` is given one request at a time.
    pub fn start(mut respond: impl FnMut(&Request, &mut TcpStream) -> std::io::Result<()> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (mut reader, mut head, mut body) = (BufReader::new(&stream), String::new(), String::new());
                while reader.read_line(&mut head).unwrap() > 2 {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
                let request = Request { target: head.split(' ').nth(1).unwrap_or("").to_owned(), head, body };
                requests.lock().unwrap().push(request.clone());
                // The client may have hung up.
                respond(&request, &mut stream).ok();
            }
        });
        server
    }

    /// Has the command take this server for the Hub and for the mirror of data sets.
    pub fn serve(&self, mut command: Command) -> Command {
        for name in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH"] {
            command.env_remove(name);
        }
        command.envs(["HF_ENDPOINT", "NOMOLAB_MIRROR"].map(|name| (name, &self.address))).env("NO_PROXY", "127.0.0.1");
        command
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}
