from types import SimpleNamespace

import numpy as np
import pandas as pd

from workflow.lib.present.figures import draw_lines, panels, style, write_figure

NOT_MATH = r"costs $5 \frac or $6"


def draw(folder):
    frame = pd.DataFrame({"x": [10, 100, 1000], "y": [0.1, 0.2, 0.4]})
    figure, (axes,) = panels(1)
    axes.plot(frame["x"], frame["y"], label=NOT_MATH, **style("selor"))
    axes.set(xscale="log", title=NOT_MATH)
    axes.legend()
    outputs = SimpleNamespace(**{k: folder / f"f.{k}" for k in ("png", "pdf", "csv", "md")})
    write_figure(outputs, figure, frame, title="Figure", caption=NOT_MATH)
    return outputs, axes


def test_figure_files_repeat_exactly_and_text_is_not_math(tmp_path):
    (first, axes), (second, _) = draw(tmp_path / "a"), draw(tmp_path / "b")
    assert first.png.read_bytes() == second.png.read_bytes()
    assert first.pdf.read_bytes() == second.pdf.read_bytes()
    assert b"CreationDate" not in first.pdf.read_bytes()
    assert first.csv.read_text() == "x,y\n10,0.1\n100,0.2\n1000,0.4\n"
    assert first.md.read_text().startswith("## Figure\n\ncosts")
    assert {"10", "100", "1,000"} <= {label.get_text() for label in axes.get_xticklabels()}


def test_spare_panels_are_removed():
    figure, axes = panels(4, columns=3)
    assert figure.axes == axes
    assert len(axes) == 4


def test_a_line_still_shows_under_one_with_the_same_scores():
    figure, (axes,) = panels(1)
    line = pd.DataFrame({"value": [0, 1], "mean": [80.0, 80.0], "standard_error": np.nan})
    draw_lines(axes, {"base": line, "selor_counted": line})
    axes.set_axis_off()
    figure.set_dpi(200)  # as it is saved
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())[..., :3].astype(int)
    middle = pixels[:, pixels.shape[1] // 2]
    grey = (np.ptp(middle, axis=1) < 10) & (middle.max(axis=1) < 200)
    assert grey.any() and (middle[:, 0] - middle[:, 2] > 100).any()
