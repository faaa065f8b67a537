"""Folded text for the tests of the commands that read it."""
import random
from collections import Counter


def lines(text):
    """Folded text from 'a;b 1 / a;c 2'."""
    return "".join(line + "\n" for line in text.split(" / "))


def as_text(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks)


def summed(stacks):
    sums = Counter()
    for stack, count in stacks:
        sums[stack] += count
    return dict(sums)


def random_stacks(seed, count, names=("a", "a b", "a.c", "a 7x", "ab", "é", "f_[k]", "!")):
    """[(stack, count)], with repeats, recursion and names that are prefixes of one another."""
    rng = random.Random(seed)
    return [
        (";".join(rng.choices(names, k=rng.randint(1, 6))), rng.randint(1, 999))
        for _ in range(count)
    ]


def inclusive(stacks):
    """{frame: total}, in which recursion counts once."""
    return summed((frame, count) for stack, count in stacks for frame in set(stack.split(";")))


def write_all(folder, *texts):
    """The paths of new files that hold the texts."""
    paths = [folder / f"{number}.folded" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    return paths
