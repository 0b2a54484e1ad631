from tests.support import grid
from uhiscale.report.findings import Findings
from uhiscale.report.page import Section, render_report


def test_a_setting_shows_as_code_and_markup_within_it_stays_text():
    findings = Findings(warnings=["Give `weather`, not `<b>`."])
    page = render_report("A", grid(2, 2), [Section("lst", "lst", findings, "", {}, ())])
    assert "Give <code>weather</code>, not <code>&lt;b&gt;</code>." in page
