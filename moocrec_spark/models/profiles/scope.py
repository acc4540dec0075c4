"""Which parts of the method a log has no data for."""

from moocrec_spark.dataset.log import Log


def left_out(log: Log) -> list[str]:
    """A sentence for the user about each part of the method that this log lacks the data for."""
    clock, catalogue, sample = log.summary.clock, log.catalogue, log.sample
    employed = len(sample.column("job").flatten()) + len(sample.column("company").drop_null())
    gaps = [
        (log.summary.ratings is None, "No ratings: courses are weighted by time alone, and no rating is predicted."),
        (clock == "position", "No timestamps: the forgetting curve counts steps back, not days."),
        (clock == "none", "No timestamps or positions: nothing is forgotten, and histories are in no real order."),
        (len(catalogue.attribute_names) < 2, "Under two numeric course attributes: PCA runs on reduced histories."),
        (not any(catalogue.trait_terms), "No course traits: there are no capabilities."),
        (not any(catalogue.content_terms), "No traits or titles: a course that nobody took can only fill up a list."),
        (not employed, "No jobs or companies: they play no part in new learners' lists."),
    ]
    return [text for applies, text in gaps if applies]
