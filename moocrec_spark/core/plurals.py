"""Numbers with their nouns, for messages and the report."""


def counted(count: float, noun: str) -> str:
    """Such as "1 course" and "1,200 courses"."""
    return f"{count:,.0f} {plural(count, noun)}"


def plural(count: float, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def verb(count: float, singular: str, plural: str) -> str:
    """The form that agrees with the count."""
    return singular if count == 1 else plural
