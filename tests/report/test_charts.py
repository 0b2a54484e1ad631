import base64
from xml.etree import ElementTree

import pytest

from uhiscale.report.charts import Chart, Series, draw_chart


@pytest.mark.parametrize(
    ("kind", "places"), [("bars", ["a", "b"]), ("lines", [1, 2]), ("histogram", [0, 1, 2])]
)
def test_names_stay_text_and_a_chart_repeats(kind, places):
    names = ["<script>$x^$", "_hidden"]
    series = [Series(name, [1, 2], ([0, 1], [2, 3])) for name in names]
    figure = draw_chart(Chart("Title", kind, places, series))
    words = set(ElementTree.fromstring(base64.b64decode(figure.svg_base64)).itertext())
    assert words >= set(names)
    assert draw_chart(Chart("Title", kind, places, series)) == figure
