"""Runs one of CPython's test modules, and prints each outcome as a line of TAP.

regrtest's own JUnit output crashes when a test's thread fails late, and then lists no test at all.
"""
import sys
import unittest
from test import support


class TapResult(unittest.TestResult):
    def stopTest(self, test):
        def among(outcomes):
            return any(getattr(other, "test_case", other) is test for other, _ in outcomes)

        verdict = "not ok" if among(self.failures + self.errors) else "ok"
        print(f"\n{verdict} {self.testsRun} {test.id()}{' # SKIP' if among(self.skipped) else ''}", flush=True)


def cases_in(suite):
    for part in suite:
        yield from cases_in(part) if isinstance(part, unittest.TestSuite) else [part]


if __name__ == "__main__":
    support.verbose = 0
    support.use_resources = []  # None would allow the tests that need the Internet.
    cases = cases_in(unittest.defaultTestLoader.loadTestsFromName(f"test.{sys.argv[1]}"))
    # A network namespace does not confine VSOCK.
    result = unittest.TestSuite(case for case in cases if "VSOCK" not in case.id()).run(TapResult())
    for test, trace in result.failures + result.errors:
        print(test, trace, file=sys.stderr)
    sys.exit(not result.wasSuccessful())
