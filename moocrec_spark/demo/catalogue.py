"""The generated courses table.

Courses form learning paths: course number n is stage `n % STAGES` of path `n // STAGES`, and path p belongs to subject
`p % len(SUBJECTS)`.
"""

import numpy as np
import pandas as pd

TOPICS = {
    "Programming": ["Python", "JavaScript", "Git", "Java", "Software Testing", "API Design"],
    "Data Science": ["SQL", "Statistics", "Machine Learning", "Data Visualisation", "Spark", "Forecasting"],
    "Cloud": ["Linux", "Docker", "Kubernetes", "Networking", "Cloud Security", "Monitoring"],
    "Management": ["Project Management", "Leadership", "Agile Delivery", "Coaching", "Strategy", "Hiring"],
    "Marketing": ["Content Marketing", "SEO", "Web Analytics", "Branding", "Advertising", "Market Research"],
    "Finance": ["Excel", "Accounting", "Financial Modelling", "Budgeting", "Auditing", "Investing"],
    "Design": ["UX Design", "Prototyping", "User Research", "Typography", "Accessibility", "Illustration"],
    "Communication": ["Business Writing", "Public Speaking", "Negotiation", "Storytelling", "Feedback", "Mediation"],
}
SUBJECTS = list(TOPICS)
INDUSTRIES = ["Healthcare", "Retail", "Education", "Banking", "Government", "Manufacturing", "Start-ups", "Media"]

# Each stage's title, level and description.
STAGE_TEXTS = [
    ("{} Basics", "beginner", "A first look at {}, with no experience needed."),
    ("Hands-on {}", "beginner", "Practise {} through short, guided exercises."),
    ("Intermediate {}", "intermediate", "Apply {} to the problems of everyday work."),
    ("Advanced {}", "advanced", "The harder techniques of {}, and when to use each."),
    ("{} Capstone Project", "advanced", "Plan and finish a project of your own in {}."),
]
STAGES = len(STAGE_TEXTS)
LAST_ENTRY_STAGE = 2
"""Learners can join a path at any stage up to this. Each later stage requires the one before it."""


def shuffled_ids(prefix: str, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` ids such as C007, shuffled so that their order says nothing about the data."""
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}}" for number in (random.permutation(count) + 1).tolist()], object)


def catalogue(ids: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """A row for each of `ids`, in the order of the courses' numbers. One in 40, always a last stage, is inactive."""
    count = len(ids)
    path, stage = np.divmod(np.arange(count), STAGES)
    size = random.lognormal(0, 0.4, count) * (1 + stage / 2)  # makes the attributes correlate, for PCA

    def attribute(scale: float) -> np.ndarray:
        return scale * size * random.lognormal(0, 0.2, count)

    active = np.ones(count, bool)
    active[random.permutation(np.flatnonzero(stage == STAGES - 1))[: round(count / 40)]] = False
    return (
        pd.DataFrame([_texts(number) for number in range(count)])
        .assign(
            course_id=ids,
            language=random.choice(["en", "en|es", "en|fr"], path[-1] + 1, p=[0.6, 0.25, 0.15])[path],
            active=active,
            prerequisites=np.where(stage > LAST_ENTRY_STAGE, np.roll(ids, 1), np.array(None)),
            hours=attribute(4).round(1),
            videos=np.ceil(attribute(12)).astype(int),
            quizzes=attribute(3).round().astype(int),
            difficulty=np.clip(1 + 0.6 * stage + attribute(0.3), 1, 5).round(1),
        )
        .set_index("course_id")
        .reset_index()
    )


def _texts(number: int) -> dict[str, str]:
    """A course's text columns. Paths cycle through subjects, topics, industries and editions, so titles are unique."""
    path, stage = divmod(number, STAGES)
    rest, subject = divmod(path, len(SUBJECTS))
    topics = TOPICS[SUBJECTS[subject]]
    rest, topic = divmod(rest, len(topics))
    edition, industry = divmod(rest, len(INDUSTRIES) + 1)
    title, level, description = STAGE_TEXTS[stage]
    suffix = (f" for {INDUSTRIES[industry - 1]}" if industry else "") + (f", Edition {edition + 1}" if edition else "")
    return {
        "title": title.format(topics[topic]) + suffix,
        "description": description.format(topics[topic]),
        "subject": SUBJECTS[subject],
        "level": level,
    }
