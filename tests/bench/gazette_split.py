"""Makes the split of the gazette that the starter was trained on, and that the documented figures use.

    python3 tests/bench/gazette_split.py GAZETTE OUT

GAZETTE is the folder of `nomolab data fetch gazette`, whose own dev split is another. OUT gets `train` and `dev`,
without the acts of `act-topics` and without `GAZETTE/test`, the issues that entities are scored on.
"""

import shutil

from act_topics import chosen_acts, folders

# Each issue's number and year.
DEV = """
11-2000 60-2000 97-2000 244-2000 259-2000 2-2001 68-2001 186-2001 201-2001 277-2001 12-2002 63-2002 125-2002 162-2002
257-2002 277-2002 287-2002 18-2003 21-2003 43-2003 51-2003 82-2003 217-2003 273-2003 283-2003 13-2004 46-2004 95-2004
103-2004 196-2004 250-2004 40-2005 134-2005 237-2005 305-2005 16-2006 42-2006 131-2006 277-2006 4-2007 49-2007 14-2008
203-2008 255-2008 147-2009 160-2009 161-2009 166-2009 182-2009 185-2009 55-2010 63-2010 65-2010 88-2010 1-2011
234-2011 37-2013 94-2013 171-2013 229-2013 6-2014 43-2014 130-2014 30-2015 33-2015 58-2015 144-2015 31-2016 72-2016
95-2016 129-2016 192-2016 203-2016 229-2016 111-2017 145-2017 2-2018 41-2018 172-2018 204-2018 62-2019 144-2019
206-2019 218-2019 18-2020 41-2020 29-2021 119-2021 128-2021 166-2021 194-2021 122-2023 178-2023 185-2023 195-2023
208-2024 209-2024 53-2025 78-2025 128-2025
""".split()

if __name__ == "__main__":
    gazette, out = folders(__doc__)
    acts = chosen_acts(gazette)
    for split in ("train", "dev"):
        (out / split).mkdir(parents=True)
    for issue in (*gazette.glob("train/*.md"), *gazette.glob("dev/*.md")):
        if issue.name not in acts:
            shutil.copy(issue, out / ("dev" if issue.stem.removeprefix("FEK-A-") in DEV else "train"))
