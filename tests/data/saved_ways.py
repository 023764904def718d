"""Simulates a survey, and saves it in a random combination of the ways that people and programs do."""

import csv
import io
import random
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import NamedTuple

import openpyxl

MODEL = """
y ~ Normal(a[site] + b * area + c * wet + d * center(day), 1)
a[site] ~ Normal(0, 9)
b, c, d ~ Normal(0, 9)
"""
LABELS = [
    ["Ash", "Bog", "Cwm", "Den", "Elm", "Fen", "Gill", "Holt"],
    ["Tor", "Mill Creek", "Åby", "St. Mary's", "Öd", "Lake, north", "Long Wood", "Ash"],
    [f"S{n}" for n in range(8, 16)],
    [f"{n:03}" for n in range(5, 13)],
    [str(n) for n in range(1, 9)],
    [f"Plot {n}" for n in range(1, 9)],
]
NOTES = ["", "", "", "windy", "rain, then sun", 'a 12" pipe', "two\nlines", "late; cold", "n/a", "3", "see #2"]
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%d %b %Y", "%d%b%Y"]
DATES += ["%Y-%m-%d 00:00:00", "%Y-%m-%dT00:00:00Z", "%m/%d/%Y 12:00:00 AM", "%Y.%m.%d", "%d-%m-%Y", "%b %d %Y"]
ANSWERS = [("0", "1"), ("no", "yes"), ("FALSE", "TRUE"), ("N", "Y"), ("F", "T"), ("No", "Yes")]
TITLES = [
    [["Newt survey"]],
    [["Newt survey, spring 2024"], []],
    [["Observer", "AB"], ["Year", 2024], []],
    [["# exported 2024-06-01"], ["# site: all"]],
    [[], []],
    [["", "Place", "", "Counts"]],
    [["Site", "Wytham"], ["Area", 400], ["Date", date(2024, 6, 21)], []],
    [["Table 1. y by site; area in ha"]],
]
FOOTNOTES = [[["Source: field book"]], [[], ["Note: two visits were late"]], [["* after heavy rain"]], [[], []]]


class Visit(NamedTuple):
    site: str
    area: float
    wet: bool
    day: date
    y: float | None


@dataclass
class Saved:
    config: dict
    ways: list[str] = field(default_factory=list)
    is_doubtful: bool = False
    """Whether something in it has two readings, so that a refusal is right too."""


def simulate(rng):
    sites, visits = rng.choice(LABELS)[: rng.randint(3, 8)], rng.randint(2, 4)
    most, decimals = rng.choice([(1, 0), (6, 0), (40, 1), (3, 3), (5000, 0), (5000, 2)])
    rows = []
    for site in sites:
        area, wet = round(rng.uniform(-20, 90), rng.choice([1, 2])), rng.random() < 0.5
        for visit in range(visits):
            y = None if visit and rng.random() < 0.15 else round(rng.uniform(0, most), decimals) * (rng.random() < 0.8)
            day = date(2024, 4 + visit, rng.randint(1, 28) if site != sites[0] else 20)
            rows.append(Visit(site, area, wet, day, y))
    return rows


def save(rows, folder, seed):
    return _Saver(random.Random(seed), folder).save(rows)


class _Saver:
    def __init__(self, rng, folder):
        self.rng, self.folder, self.saved = rng, folder, Saved({"model": MODEL, "data": []})

    def does(self, way, chance=0.2, doubtful=False):
        if is_done := self.rng.random() < (chance / 4 if doubtful else chance):
            self.saved.ways.append(way)
            self.saved.is_doubtful |= doubtful
        return is_done

    def save(self, rows):
        records, self.outcomes = [row._asdict() for row in rows], {row.y for row in rows}
        if self.does("wide", 0.3):
            records = self.widened(records)
        tables = [records]
        if self.does("joined", 0.3):
            sites = {row.site: {"site": row.site, "area": row.area, "wet": row.wet} for row in rows}
            visits = [{name: own[name] for name in own if name not in ("area", "wet")} for own in records]
            tables = self.rng.sample([visits, list(sites.values())], 2)
        for number, table in enumerate(tables):
            grid = self.laid_out(table, f"notes{'_of_site' * number}")
            write = self.workbook if self.does("workbook") else self.text
            self.saved.config["data"].append(write(grid, self.folder / f"table{number}"))
        return self.saved

    def widened(self, records):
        mark = self.rng.choice(["", ".", "_", " "])
        pattern = self.rng.choice(["*", mark + "{visit}"])
        self.saved.config["wide"] = {name: name + pattern for name in ("y", "day")}
        sheet = []
        for _, own in groupby(records, lambda record: record["site"]):
            visits = list(own)
            cells = {f"{name}{mark}{n + 1}": one[name] for name in ("day", "y") for n, one in enumerate(visits)}
            sheet.append({name: visits[0][name] for name in ("site", "area", "wet")} | cells)
        return sheet

    def laid_out(self, records, notes):
        rng = self.rng
        if self.does("shuffled rows"):
            records = rng.sample(records, len(records))
        if self.does("notes", 0.4):
            records = [record | {notes: rng.choice(NOTES)} for record in records]
        names = list(records[0])
        if self.does("shuffled columns"):
            rng.shuffle(names)
        gap = rng.choice(["", "", "NA", "n/a", ".", "-", "#N/A", "NaN", "NULL"])
        self.saved.is_doubtful |= gap == "-" and 0 not in self.outcomes  # then it could stand for 0
        if self.does("a code for gaps", doubtful=True):
            gap = rng.choice([-999, -9999, -99, "n.d.", "x"])
        body = [[gap if record[name] is None else record[name] for name in names] for record in records]
        body = self.with_strays(body, names)
        grid = [list(map(rng.choice([str, str, str.upper, str.title]), names)), *body]
        if self.does("row numbers"):
            grid = [[number or "", *row] for number, row in enumerate(grid)]
        elif self.does("a margin", 0.1):
            grid = [["", *row] for row in grid]
        if self.does("a side table", 0.1):
            grid = [[*row, "", *side] for row, side in zip(grid, [["", ""], ["rows", len(body)], ["mean", 2.5]])] + [
                [*row, "", "", ""] for row in grid[3:]
            ]
        elif self.does("blank columns", 0.1):
            grid = [[*row, "", ""] for row in grid]
        if self.does("blank rows"):
            for _ in range(rng.randint(1, 3)):
                grid.insert(rng.randint(1, len(grid)), [])
        if self.does("a title"):
            grid = rng.choice(TITLES) + grid
        if self.does("a sentence below", doubtful=True):
            return [*grid, [], ["Counted by two observers at dawn"]]
        return grid + rng.choice(FOOTNOTES) if self.does("a footnote") else grid

    def with_strays(self, body, names):
        """Rows that are no data."""
        rng, site = self.rng, names.index("site")

        def summary(rows, label, function):
            columns = ([cell for cell in column if type(cell) is float] for column in zip(*rows))
            cells = [round(function(column), 4) if column else "" for column in columns]
            return [*cells[:site], label, *cells[site + 1 :]]

        word, function = rng.choice([("Total", sum), ("Average", lambda column: sum(column) / len(column))])
        if self.does("a summary", doubtful=True):
            label = rng.choice([word, word.upper() + ":", f"{word} of all", "Overall", ""])
            return rng.choice([[*body, summary(body, label, function)], [summary(body, word, function), *body]])
        if self.does("subtotals", doubtful=True):
            groups = (list(own) for _, own in groupby(body, lambda row: row[site]))
            return [row for own in groups for row in [*own, summary(own, f"{own[0][site]} {word}", function)]]
        if self.does("headings", doubtful=True):
            north, south = ([word if name == "site" else "" for name in names] for word in ("Upland", "Lowland"))
            return [north, *body[:2], south, *body[2:]]
        if self.does("a second header", doubtful=True):
            body.insert(rng.randrange(len(body)), rng.choice([names, [f"({name[0]})" for name in names]]))
        return body

    def workbook(self, grid, path):
        book = openpyxl.Workbook()
        if self.does("a sheet before"):
            book.active.append(["Counted by two observers"])
            book.active = book.create_sheet()
        for row in grid:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(path.with_suffix(".xlsx"))
        return path.with_suffix(".xlsx")

    def text(self, grid, path):
        rng = self.rng
        separator, point = rng.choice([",.", ",.", ";,", ";.", "\t.", "\t,", "|."])
        dates, answers = rng.choice(DATES), rng.choice(ANSWERS)
        is_accounting = separator != "|" and self.does("accounting style", doubtful=True)
        group = "," if is_accounting or self.does("thousands", doubtful=True) else ""
        # With three decimals throughout, 1.234 and 1,234 could be thousands.
        floats = [cell for row in grid for cell in row if type(cell) is float]
        self.saved.is_doubtful |= separator != "," and any(round(cell, 2) != cell for cell in floats)

        def written(cell):
            if isinstance(cell, bool):
                return answers[cell]
            if isinstance(cell, float):
                text = f"{cell:{group}}".removesuffix(".0").translate(
                    str.maketrans(".,", ".," if point == "." else ",.")
                )
                return (f" {text} " if cell else " -   ") if is_accounting else text
            return cell.strftime(dates) if isinstance(cell, date) else str(cell)

        rows = [list(map(written, row)) for row in grid]
        if self.does("full rows", 0.5):
            rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
        if self.does("spaces", 0.1):
            form = rng.choice([" {}", "{} ", "{}\xa0", "{:>12}", "{:<12}"])
            rows = [list(map(form.format, row)) for row in rows]
        if self.does("a spare separator", 0.1):
            rows = [[*row, ""] for row in rows]
        file, quoting = io.StringIO(), csv.QUOTE_ALL if self.does("quoted") else csv.QUOTE_MINIMAL
        if self.does("a sep line", 0.05):
            file.write(f"sep={separator}\n")
        csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])).writerows(
            rows
        )
        path = path.with_suffix(rng.choice([".csv", ".txt"]))
        path.write_bytes(file.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"])))
        return path
