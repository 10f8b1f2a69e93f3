"""A table as LaTeX floats that fit the pages of a journal, in one column or across two.

`longtable` refuses two columns, so a long or wide table becomes several floats of one number.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

Rows = Sequence[Sequence[str]]

# In points: IEEEtran's column and text, and the text of `article`.
COLUMN, TEXT, NARROW_TEXT = 245, 510, 345
GAP, WIDEST_GAP = 6, 12  # between columns
BODY_HEIGHT = 410  # with a caption and a note, it fills a page of `article`
SIZES = {8: r"\footnotesize", 7: r"\scriptsize"}
# The type's size, the room, the width at which entries wrap, and how much else does.
NOTHING, HEADINGS, DEVIATIONS = range(3)
ATTEMPTS = [
    (8, COLUMN, math.inf, NOTHING),
    (8, COLUMN, math.inf, HEADINGS),
    (8, TEXT, math.inf, NOTHING),
    *((8, TEXT, limit, HEADINGS) for limit in (math.inf, 200, 160, 130)),
    *((7, TEXT, limit, HEADINGS) for limit in (200, 160, 130, 110, 90, 75)),
    *((7, TEXT, limit, DEVIATIONS) for limit in (130, 90, 60)),
]

SYMBOLS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$", "<": "$<$", ">": "$>$", "×": r"$\times$"}
    | {"|": r"\textbar{}", "−": "$-$", "²": "$^2$", "³": "$^3$", "°": r"$^\circ$", "µ": r"$\mu$"}
    | {"Δ": r"$\Delta$", "Ω": r"$\Omega$", "λ": r"$\lambda$", "ο": "o", "ς": r"$\varsigma$"}
    | {character: f"{{{character}}}" for character in "[]*"}  # the end of a row would read them
)
KNOWN = "ßæÆøØœŒłŁ–—‘’“”…·"  # to pdfLaTeX in any font encoding, as are these accents
ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
NUMBER = re.compile(r"[-<> ]*\d")


def escaped(text: str) -> str:
    """On one line. A letter that pdfLaTeX would stop at is given by its code point."""
    text = "".join(map(_letter, unicodedata.normalize("NFC", " ".join(text.split()))))
    text = re.sub(r"(?<![^\s(])-(?=\d)", "$-$", text).replace("--", "-{}-")
    return re.sub(r"(?<![\w.-])t\\_N\b", "$t_N$", text)


def _letter(letter: str) -> str:
    if letter in SYMBOLS:
        return SYMBOLS[letter]
    is_accented = letter < "\u0180" and ACCENTED.fullmatch(unicodedata.normalize("NFD", letter))
    if " " <= letter <= "}" or letter in KNOWN or is_accented:
        return letter
    if "α" <= letter <= "ω":
        return f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
    return f"{{[}}U+{ord(letter):04X}{{]}}"


@cache
def _width(text: str) -> float:
    """Roughly, in points of 8 pt Times."""

    def of(letter: str) -> float:
        if "U+" in _letter(letter):
            return 34
        if letter in "iljtfr.,:;()- /'":
            return 2.5
        if letter in "mw%±<>" or letter.isupper():
            return 6.2
        return 3.5 if letter in "acesz" else 4.0

    return sum(map(of, text))


@cache
def _wrapped(text: str, limit: float, breaks_words: bool = True) -> list[str]:
    lines = [""]
    for word in re.split(r"(?<![±=]) (?![±=%])", " ".join(text.split())):
        while breaks_words and _width(word) > 1.4 * limit:
            cut = sum(width <= limit for width in accumulate(map(_width, word)))
            lines += [word[:cut], ""]
            word = word[cut:]
        if _width(joined := f"{lines[-1]} {word}".strip()) <= limit or not lines[-1]:
            lines[-1] = joined
        else:
            lines.append(word)
    return [line for line in lines if line] or [""]


@dataclass(frozen=True)
class Part:
    """One float. Each of its `columns` holds the lines of its heading, and of each entry."""

    columns: list[list[list[str]]]
    size: int
    keys: int

    @cached_property
    def width(self) -> float:
        widths = (max(_width(line) for entry in own for line in entry) for own in self.columns)
        return sum(GAP + width * self.size / 8 for width in widths)

    @property
    def is_too_high(self) -> bool:
        """A wide one is scaled down on a narrow page, and a journal's page is higher."""
        lines = sum(max(map(len, row)) for row in zip(*self.columns, strict=True))
        return lines * (self.size + 1.5) > BODY_HEIGHT * min(max(self.width / NARROW_TEXT, 1), 1.35)

    @property
    def gap(self) -> int:
        """Between columns, as wide as the room allows."""
        spare = (COLUMN if self.width <= COLUMN else TEXT) - self.width
        return min(GAP + max(int(spare / len(self.columns)), 0), WIDEST_GAP)

    def tabular(self) -> Iterator[str]:
        """Where rows share their first key, it stands only in the first of them."""
        sides = "".join("l" if self._is_text(i) else "r" for i in range(len(self.columns)))
        header, *body = zip(*self.columns, strict=True)
        yield from (rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\hline\noalign{\smallskip}")
        depth = max(map(len, header))
        yield from _lines([[""] * (depth - len(entry)) + entry for entry in header])
        yield r"\noalign{\smallskip}\hline\noalign{\smallskip}"
        for index, (first, *rest) in enumerate(body):
            is_repeated = self.keys > 1 and index and body[index - 1][0] == first
            yield from _lines([[""] if is_repeated else first, *rest])
        yield from (r"\noalign{\smallskip}\hline", r"\end{tabular}")

    def _is_text(self, index: int) -> bool:
        return index < self.keys or not any(NUMBER.match(e[0]) for e in self.columns[index][1:])


def _lines(row: Sequence[list[str]]) -> Iterator[str]:
    for line in range(max(map(len, row))):
        yield " & ".join(escaped("".join(entry[line : line + 1])) for entry in row) + r" \\"


def _across(columns: Rows, keys: int) -> list[Part]:
    """Columns that do not fit go to a further float, which repeats the keys."""
    for size, room, limit, wrapping in ATTEMPTS:
        wrapped = []
        for heading, *texts in columns:
            pieces = (re.split(" (?=± )", t) if wrapping == DEVIATIONS else [t] for t in texts)
            entries = [[line for text in own for line in _wrapped(text, limit)] for own in pieces]
            widest = max((_width(line) for entry in entries for line in entry), default=0)
            most = max(widest, _width(heading) / 3) if wrapping >= HEADINGS else math.inf
            wrapped.append([_wrapped(heading, min(most, limit), _width(heading) > TEXT), *entries])
        if (part := Part(wrapped, size, keys)).width <= room:
            return [part]
    if len(columns) < keys + 2:
        return [part]
    half = (keys + len(columns) + 1) // 2
    return _across(columns[:half], keys) + _across([*columns[:keys], *columns[half:]], keys)


def _parts(header: Sequence[str], rows: Rows, keys: int) -> list[Part]:
    """As many rows on a page as fit, without the columns that are empty in all of them."""

    @cache
    def page(count: int) -> list[Part]:
        columns = list(zip(header, *rows[:count], strict=True))
        kept = [i for i, own in enumerate(columns) if any(own[1:])] or list(range(len(columns)))
        return _across([columns[i] for i in kept], sum(i < keys for i in kept))

    def fits(count: int) -> bool:
        """Fewer rows can be higher, if they are wrapped to keep all columns in one float."""
        return not any(part.is_too_high for part in page(count))

    count = min(len(rows), 70)
    while count > 1 and not fits(count):
        count -= max(count // 12, 1)
    # A page ends where the first key changes, and rather early than with its columns cut in two.
    ends = [i for i in range(count, 0, -1) if i == len(rows) or rows[i][0] != rows[i - 1][0]]
    ends = [*filter(fits, ends)]
    whole = next((end for end in ends if len(page(end)) == 1), 0)
    count = whole if whole > count // 5 else next((i for i in ends if i > count // 2), count)
    return page(count) + (_parts(header, rows[count:], keys) if rows[count:] else [])


def floats(title: str, label: str, note: str, notice: str, texts: Rows, keys: int) -> str:
    """`texts` are the headings and then the rows. The note stands under the first float."""
    lines = []
    for index, part in enumerate(_parts(texts[0], texts[1:], keys)):
        kind, tabular = "table" + "*" * (part.width > COLUMN), list(part.tabular())
        if part.width > COLUMN:
            scaled = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            tabular = [scaled + r" needs \usepackage{graphicx}", *tabular[:-1], tabular[-1] + "}"]
        caption = escaped(title.removesuffix("."))
        if index:
            head = [r"\addtocounter{table}{-1}", rf"\caption[]{{{caption} (continued)}}"]
        else:
            name = re.sub(r"[^A-Za-z0-9.-]", "-", label)
            head = [rf"\caption{{{caption}}}", rf"\label{{tab:{name}}}"]
        foot = escaped(notice if index else f"{note} {notice}")
        lines += [
            rf"\begin{{{kind}}}[!tp]",
            *head,
            rf"\centering{SIZES[part.size]}\setlength{{\tabcolsep}}{{{part.gap / 2:g}pt}}",
            *tabular,
            rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize\raggedright {foot}}}",
            rf"\end{{{kind}}}",
            "",
        ]
    return "\n".join(lines)
