"""Reading a flame graph as other people's scripts do: by its groups, titles and rectangles."""
import re
from dataclasses import dataclass
from fractions import Fraction
from xml.etree import ElementTree

from .tools import run

SVG = "{http://www.w3.org/2000/svg}"
TITLE = re.compile(r"(.*) \(([\d,.]+) (.*), ([\d.]+)%(?:; (.*))?\)", re.DOTALL)


@dataclass
class Frame:
    name: str
    count: Fraction
    unit: str
    share: float
    change: str
    x: float
    y: float
    width: float
    height: float
    fill: tuple
    labels: list
    group: ElementTree.Element

    @property
    def hue(self):
        red, _, blue = self.fill
        return "grey" if max(self.fill) - min(self.fill) < 16 else "warm" if red > blue else "cold"


def frame_of(group):
    title, rect, label = group[:3]
    assert [title.tag, rect.tag, label.tag] == [SVG + "title", SVG + "rect", SVG + "text"]
    name, count, unit, share, change = TITLE.fullmatch(title.text).groups()
    return Frame(
        name, Fraction(count.replace(",", "")), unit, float(share), change,
        *(float(rect.get(key)) for key in ("x", "y", "width", "height")),
        tuple(map(int, re.findall(r"\d+", rect.get("fill")))),
        [text.text for text in group.findall(SVG + "text") if text.text], group,
    )


class Picture:
    def __init__(self, raw):
        self.raw = raw
        self.root = ElementTree.fromstring(raw)
        still = self.root.find(SVG + "g")
        self.captions = [text.text for text in still.findall(SVG + "text")]
        self.groups = [g for g in still.iter(SVG + "g") if g.find(SVG + "title") is not None]

    @property
    def frames(self):
        return [frame_of(group) for group in self.groups]

    def __getitem__(self, name):
        (frame,) = (frame for frame in self.frames if frame.name == name)
        return frame

    def row(self, y):
        frames = sorted((frame for frame in self.frames if frame.y == y), key=lambda f: f.x)
        return [(frame.name, frame.count) for frame in frames]


def draw(folded, *options, **how):
    return Picture(run("flamesvg", *options, stdin=folded, **how).raw)
