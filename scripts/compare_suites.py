"""The comparison behind test_suites.sh, which supplies the namespaces that it must run in."""
import argparse
import concurrent.futures
import configparser
import contextlib
import fnmatch
import os
import pathlib
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
import tempfile

CPYTHON_MODULES = ["test_signal", "test_subprocess", "test_os", "test_socket", "test_selectors", "test_poll",
                   "test_select", "test_epoll"]
GLIB_TESTS = pathlib.Path("/usr/share/installed-tests/glib")
SECONDS_PER_RUN = 900
# These suites have flaky tests. A difference counts if no watched run matches any unwatched one.
ATTEMPTS = 3
WHOLE_RUN = "(exit status)"


def find_programs():
    """Maps the name of each test program to its command."""
    asyncio_tests = pathlib.Path(sysconfig.get_path("stdlib"), "test", "test_asyncio").glob("test_*.py")
    modules = CPYTHON_MODULES + sorted(f"test_asyncio.{path.stem}" for path in asyncio_tests)
    runner = pathlib.Path(__file__).resolve().with_name("cpython_tap.py")
    programs = {f"cpython/{module}": [sys.executable, runner, module] for module in modules}
    for path in sorted(GLIB_TESTS.glob("*.test")):
        description = configparser.ConfigParser(interpolation=None)
        description.read(path)
        programs[f"glib/{path.stem}"] = shlex.split(description["Test"]["Exec"])
    return programs


def read_outcomes(folder):
    """Both suites print TAP."""
    lines = re.findall(r"^(ok|not ok) \d+ (?:- )?(\S+)(.*)$", (folder / "output").read_text(errors="replace"), re.M)
    return {name: "skipped" if "# SKIP" in rest else verdict for verdict, name, rest in lines}


def run(command, watcher):
    """Returns each test's outcome, and the number of reports. With no watcher the command runs unwatched."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = pathlib.Path(name)
        (folder / "work").mkdir()
        watching = watcher + ["--dir", folder / "reports", "--"] if watcher else []
        environment = {"PATH": "/usr/bin:/bin", "HOME": name, "LANG": "C.UTF-8"}
        with open(folder / "output", "w") as output:
            process = subprocess.Popen(watching + command,
                                       cwd=folder / "work", env=environment, stdin=subprocess.DEVNULL,
                                       stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
        try:
            status = process.wait(SECONDS_PER_RUN)
        except subprocess.TimeoutExpired:
            status = "timed out"
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return read_outcomes(folder) | {WHOLE_RUN: str(status)}, len(list(folder.glob("reports/*.spr")))


def compare(command, watcher):
    """Returns the numbers of tests and of reports, a line for each test that differs, and the attempts made."""
    plain, watched = [], []
    for _ in range(ATTEMPTS):
        plain.append(run(command, None)[0])
        outcomes, reports = run(command, watcher)
        watched.append(outcomes)
        differences = []
        for test in sorted(set().union(*plain, *watched)):
            without, under = ({each.get(test, "not run") for each in runs} for runs in (plain, watched))
            if without.isdisjoint(under):
                differences.append(f"  {test}: {', '.join(sorted(without))} unwatched; "
                                   f"{', '.join(sorted(under))} watched")
        if not differences:
            break
    return len(plain[-1]) - 1, reports, differences, len(plain)


def main():
    # A background job ignores these, and so would the tests, some of which then never end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    parser = argparse.ArgumentParser()
    parser.add_argument("tool")
    parser.add_argument("--jobs", type=int, default=2 * os.cpu_count())
    parser.add_argument("--startup", default="0", help="as for run; it has programs with no loop sampled too")
    parser.add_argument("patterns", nargs="*", default=["*"])
    arguments = parser.parse_intermixed_args()
    watcher = [arguments.tool, "run", "--jank", "1ms", "--startup", arguments.startup]
    programs = {name: command for name, command in find_programs().items()
                if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.patterns)}
    all_tests = all_reports = all_differences = 0
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        names = {pool.submit(compare, command, watcher): name for name, command in programs.items()}
        for done in concurrent.futures.as_completed(names):
            tests, reports, differences, attempts = done.result()
            print(f"{names[done]}: {tests} tests, {reports} reports, {len(differences)} differences"
                  f" at attempt {attempts}", *differences, sep="\n", flush=True)
            all_tests += tests
            all_reports += reports
            all_differences += len(differences)
    print(f"In all: {all_tests} tests, {all_reports} reports, {all_differences} differences")
    if all_tests == 0 or all_reports == 0:
        sys.exit("Nothing was compared: no test ran, or none was watched.")
    sys.exit(1 if all_differences else 0)


if __name__ == "__main__":
    main()
