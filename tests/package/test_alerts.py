"""The alert rules, against promtool and against what the daemon really serves."""

import re
import unittest

from harness import SOURCE, output_of

RULES = SOURCE / "packaging/prometheus/alerts.yml"
CASES = SOURCE / "tests/package/alerts_test.yml"


class Alerts(unittest.TestCase):
    def test_each_fires_when_it_should_and_only_then(self):
        output_of("promtool", "check", "rules", "--lint-fatal", RULES)
        output_of("promtool", "test", "rules", CASES)
        self.assertEqual(set(re.findall(r"alert: (\w+)", RULES.read_text())),
                         set(re.findall(r'alertname="(\w+)"', CASES.read_text())))

    def test_the_critical_alarms_are_those_of_the_manual(self):
        critical = sorted(re.findall(r"\*\*`(\w+)`\*\*", (SOURCE / "docs/daemon.md").read_text()))
        self.assertEqual(re.findall(r'kind[=!]~"(.*)"', RULES.read_text()), ["|".join(critical)] * 2)


if __name__ == "__main__":
    unittest.main()
