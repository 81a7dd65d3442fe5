"""Work a score out from a card's printed words alone, as a person with a pencil would.

It imports nothing of the project. A row is a mapping from names to the table's own values.
"""

import math
import re

import numpy as np
import pandas as pd

NUMBER = r"[-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?"
AMOUNT = rf"{NUMBER}% yes|yes|no|{NUMBER}|\({NUMBER}(?:; {NUMBER})*\)"
SPOT = rf"\d{{4}}-\d\d-\d\d(?: [\d:]{{8}})?|{NUMBER}"
BAND = rf"(?:({SPOT}) to )?(?:under|before) ({SPOT})|({SPOT}) or (?:more|later)"
PLAIN_BAND = re.sub(r"\((?!\?)", "(?:", BAND)
VALUE = rf'"[^"]*"|{PLAIN_BAND}|missing|anything else|any amount|code (?:{SPOT})|[A-Z][a-z]+'
CASE = rf"({AMOUNT}) (?:at ({SPOT})|if ((?:{VALUE})(?:(?:, | or )(?:{VALUE}))*))"


def numbers(text):
    if share := re.fullmatch(rf"(?:({NUMBER})% )?yes|(no)", text):
        return np.array([0.0 if share[2] else float(share[1] or 100) / 100])
    unquoted = re.sub(r'"[^"]*"', "", text)
    found = re.findall(NUMBER, unquoted)
    return np.array([float(each.replace(",", "").replace("−", "-")) for each in found])


def spot(value):
    """Return a number, a date, or the text of either, as a number."""
    if isinstance(value, pd.Timestamp) or re.match(r"\d{4}-", str(value)):
        return pd.Timestamp(value).timestamp()
    return numbers(value)[0] if isinstance(value, str) else float(value)


def rule_for_unlisted(instructions):
    """Return the entry that the instructions send an unlisted value to, and its points without."""
    pattern = rf'Whatever is not listed[^.]* gets the points of "([^"]*)", or ({NUMBER}) where'
    entry, points = re.search(pattern, instructions).groups()
    return entry, float(points)


def look_up(name, knots, cases, row, instructions):
    """``knots`` are (spot, points), and ``cases`` are (words, points)."""
    part, _, column = name.rpartition(" of ")
    value = row[column]
    listed = {word: points for words, points in cases for word in re.findall(VALUE, words)}
    other = listed.get(*rule_for_unlisted(instructions))
    if pd.isna(value):
        return listed.get("missing", other)
    for word, points in listed.items():
        if word.startswith("code ") and spot(word[5:]) == spot(value):
            return points
    if part:
        return listed.get(value.day_name() if part == "weekday" else value.month_name(), other)
    if knots:
        spots, points = zip(*knots, strict=True)
        return np.array([np.interp(spot(value), spots, own) for own in np.transpose(points)])
    for word, points in listed.items():
        if band := re.fullmatch(BAND, word):
            low, high = band[1] or band[3], band[2]
            if (not low or spot(low) <= spot(value)) and (not high or spot(value) < spot(high)):
                return points
    label = value if isinstance(value, str) else f"{value:g}"
    return listed.get("any amount", listed.get(f'"{label}"', other))


def points_of_line(line, row, instructions):
    name, _, rest = line.partition(": ")
    assert not re.sub(CASE, "", rest).strip(" ,→"), f"unread words in {line}"
    found = re.findall(CASE, rest)
    knots = [(spot(at), numbers(amount)) for amount, at, _ in found if at]
    cases = [(words, numbers(amount)) for amount, _, words in found if words]
    return name, look_up(name, knots, cases, row, instructions)


def answer(question, points, row, labels):
    """``labels`` are those that training saw, by column."""
    if question.startswith(("always", "never")):
        return question.startswith("always")
    if asked := re.fullmatch(rf"at least ({NUMBER}) points from (.*)", question):
        names = points if asked[2] == "all this tree's tables" else asked[2].split(" + ")
        return sum(points[name] for name in names) >= spot(asked[1]) - 1e-6
    if asked := re.fullmatch(r"(\w+) is (not )?missing", question):
        return pd.isna(row[asked[1]]) != bool(asked[2])
    name, test, if_gap, if_new = re.fullmatch(
        r"(\w+) (.*) \(missing: (\w+)(?:; new level: (\w+))?\)", question
    ).groups()
    if pd.isna(row[name]):
        return if_gap == "yes"
    if if_new is None:
        sign, cut = re.fullmatch(rf"(<|≥|before|on or after) ({SPOT})", test).groups()
        return (spot(row[name]) < spot(cut)) == (sign in ("<", "before"))
    if row[name] not in labels[name]:
        return if_new == "yes"
    return (f'"{row[name]}"' in test) != test.startswith(("is not", "is other than"))


def on_ramp(points, no, yes):
    return np.clip((points - no) / (yes - no), 0, 1)


def blend(leaves, shares):
    """``leaves`` are (answers, amount), with answers such as "A yes, B no"."""
    total = 0
    for answers, amount in leaves:
        pairs = (answer.split() for answer in answers.split(", "))
        parts = [shares[name] if word == "yes" else 1 - shares[name] for name, word in pairs]
        total = total + amount * math.prod(parts)
    return total


def tree_of_questions(lines, row, steps):
    points, shares, leaves, factors = {}, {}, [], 1
    for line in map(str.strip, lines):
        if asked := re.fullmatch(
            r"question (\w+), points from (.*): no at (.*) → yes at (.*)", line
        ):
            own = points.get(f"{asked[2]} in question {asked[1]}", points.get(asked[2]))
            shares[asked[1]] = on_ramp(own, spot(asked[3]), spot(asked[4]))
        elif asked := re.fullmatch(r"question (\w+), (.*)", line):
            shares[asked[1]] = points_of_line(asked[2], row, steps)[1]
        elif leaf := re.fullmatch(r"leaf \d+ \((.*)\): add (.*)", line):
            leaves.append((leaf[1], numbers(leaf[2])))
        elif line.startswith("factors: "):
            factors = numbers(line)
        else:
            title, _, cases = line.removeprefix("points for ").partition(": ")
            name = title.partition(" in question ")[0]
            points[title] = points_of_line(f"{name}: {cases}", row, steps)[1]
    return blend(leaves, shares) * factors


def score_from_text(text, row, labels):
    _, steps, start, *blocks = text.strip().split("\n\n")
    score = numbers(start)
    for first, *lines in (block.splitlines() for block in blocks):
        if not re.fullmatch(r"Tree \d+", first):
            score = score + sum(points_of_line(line, row, steps)[1] for line in (first, *lines))
            continue
        if any(line.startswith("  question ") for line in lines):
            score = score + tree_of_questions(lines, row, steps)
            continue
        tables = [line for line in lines if line.startswith("  points for ")]
        tables = [line.removeprefix("  points for ") for line in tables]
        points = dict(points_of_line(line, row, steps) for line in tables)
        wanted = "  "
        for line in lines[len(tables) :]:
            if not (step := re.fullmatch(rf"{wanted}(node|leaf) \d+: (.*)", line)):
                continue
            if step[1] == "leaf":
                score = score + numbers(step[2])
                break
            indent = " " * (len(line) - len(line.lstrip()) + 4)
            wanted = f"{indent}{'yes' if answer(step[2][:-1], points, row, labels) else 'no'} → "
    return score


def points_of_table(table, row, instructions):
    name = re.sub(r"^[A-Z]+: | in question .*", "", table.title)
    at = [(re.match(rf"at ({SPOT})", case), numbers(amount)) for case, amount in table.rows]
    knots = [(spot(found[1]), points) for found, points in at if found]
    cases = [(case, numbers(amount)) for case, amount in table.rows if not case.startswith("at ")]
    return look_up(name, knots, cases, row, instructions)


def band_of(table, total):
    """Return what the one band that holds the sum adds."""
    held = []
    for case, amount in table.rows:
        band = " ".join(case.partition(": ")[2].split())
        low = -np.inf if band.startswith("under") else numbers(band)[0]
        high = np.inf if band.endswith("or more") else numbers(band)[-1]
        held += [numbers(amount)] * bool(low <= total + 1e-6 < high)
    (amount,) = held
    return amount


def panel_of_questions(panel, row, steps):
    points, shares, total = {}, {}, 0
    for table in panel.lookups:
        letter, _, name = table.title.partition(": ")
        if table.title == "Leaves":
            total = blend([(answers, numbers(amount)) for answers, amount in table.rows], shares)
        elif table.title == "Class":
            total = total * np.concatenate([numbers(factor) for _, factor in table.rows])
        elif table.note == "points":
            points[table.title] = points_of_table(table, row, steps)
        elif table.rows[0][0].endswith("points or less"):
            own = points.get(f"{name} in question {letter}", points.get(name))
            shares[letter] = on_ramp(own, *(numbers(case) for case, _ in table.rows))
        else:
            shares[letter] = points_of_table(table, row, steps)
    return total


def score_from_sheet(sheet, row, labels):
    (start,) = (step for step in sheet.steps if step.startswith("Start from"))
    score, steps = numbers(start), " ".join(sheet.steps)
    for panel in sheet.panels:
        if any(table.title == "Leaves" for table in panel.lookups):
            score = score + panel_of_questions(panel, row, steps)
            continue
        tables = [table for table in panel.lookups if table.title != "Sum of points"]
        points = {table.title: points_of_table(table, row, steps) for table in tables}
        if panel.title == "Terms":
            score = score + sum(points.values())
        elif not panel.questions:
            score = score + band_of(panel.lookups[-1], sum(points.values()))
        else:
            nodes = {f"go to {name.lower()}": rest for name, *rest in panel.questions}
            at = next(iter(nodes))
            while at in nodes:
                question, yes, no = nodes[at]
                at = yes if answer(question[:-1], points, row, labels) else no
            score = score + numbers(at.partition(": add ")[2])
    return score
