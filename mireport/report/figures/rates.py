"""False-positive rate against power, for each criterion."""

from math import dist

from mireport.report import names
from mireport.report.figures.panel import GUIDE, Axis, Legend, Series, bottom_axis, left_axis
from mireport.report.figures.sheet import Pen, Sheet
from mireport.report.grouping import Grouping
from mireport.report.look import Look
from mireport.report.rows import distinct
from mireport.results import Row

_HEIGHT = 150.0


def rate_rows(g: Grouping) -> list[Row]:
    """The primary ladder's criteria and the other methods' difference tests, for the whole model where there is one."""
    rows = [
        row
        for row in g.rows("calibration", level="scale")
        if None not in (row["fpr"], row["power_small"], row["power_large"])
        and (g.is_primary(row) or row["criterion"] in ("chisq", "lrt"))
    ]
    joint = {row["method"] for row in rows if row["factor"] is None}
    return [row for row in rows if row["factor"] is None or row["method"] not in joint]


def rates(g: Grouping, look: Look) -> Sheet | None:
    """A line rises from the power for the small violation (open mark) to that for the large one (filled)."""
    rows = rate_rows(g)
    if not rows:
        return None
    labels = [_label(row) for row in rows]
    series = {label: Series.nth(place, label, look) for place, label in enumerate(dict.fromkeys(labels))}
    legend, hypotheses = Legend(series.values(), lines=False), distinct(rows, "hypothesis")
    sheet = Sheet(legend.height + _HEIGHT)
    y = Axis(-0.08, 1.08, sheet.height - 28, legend.height + 14)
    highest = 1.08 * max(2 * g.alpha, *(row["fpr"] for row in rows))
    step = (sheet.width - 36) / len(hypotheses)
    ends = []
    for place, hypothesis in enumerate(hypotheses):
        x = Axis(-0.05 * highest, highest, 36 + place * step, 36 + (place + 1) * step - 14)
        sheet.text((x.start + x.end) / 2, y.end - 7, f"Equal {hypothesis}", "center")
        sheet.line([(x(g.alpha), y.start), (x(g.alpha), y.end)], GUIDE)
        bottom_axis(sheet, x, y.start, x.rate_ticks(6))
        left_axis(sheet, y, x.start, y.rate_ticks(6), labelled=place == 0)
        for row, label in zip(rows, labels, strict=True):
            if row["hypothesis"] == hypothesis:
                points = [(x(row["fpr"]), y(row[size])) for size in ("power_small", "power_large")]
                sheet.line(points, Pen(series[label].pen.colour, 0.6))
                ends.append((points, series[label]))
    for filled in (False, True):
        for place, (points, entry) in enumerate(ends):
            # Where marks coincide, those beneath are larger, so that each shows.
            above = sum(dist(points[filled], later[filled]) < 2 for later, _ in ends[place + 1 :])
            sheet.marks([points[filled]], entry.shape or 0, entry.pen.colour, filled, 2.6 + 1.5 * min(above, 3))
    sheet.text(36 + (sheet.width - 50) / 2, sheet.height - 6, "False-positive rate", "center")
    sheet.text(5, (y.start + y.end) / 2, "Power", "center", turned=True)
    legend.draw(sheet, filled=True)
    return sheet


def _label(row: Row) -> str:
    estimator = f" ({row['estimator']})" if row["estimator"] != "WLSMV" or row["criterion"] == "chisq" else ""
    return f"{names.SHORT_METHODS[row['method']]} {names.CRITERIA[row['criterion']]}{estimator}"
