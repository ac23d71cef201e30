"""`audit --output html` in headless Chromium, held to what `--output json` says of the same world."""

import io
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright
from pypdf import PdfReader

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_LOOKUPS = "--host-resolver-rules=MAP * ~NOTFOUND"
TEAMS = ["billing", "checkout", "data", "identity", "media", "ml", "platform", "risk", "search", "support"]
STAGES = ["prod", "staging", "dev", "batch"]
VPCS = 4
HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror=window.hacked=1>',
    "' autofocus onfocus='window.hacked=1",
    "</style></table><!--&lt;",
]
LETTER_LANDSCAPE = 980
"""The width between the margins, in CSS pixels. A4 is wider."""

# For each row that is shown, its id and the mark under each cluster's heading.
READ_MATRIX = """() => {
  const shown = (tr) => [...tr.cells].slice(2).filter((cell) => !cell.hidden && cell.className !== "list");
  const names = shown(document.getElementById("columns")).map((th) => th.title);
  const rows = [...document.querySelectorAll("#matrix tbody:not([hidden]) tr:not([hidden])")].map((tr) => {
    const marks = shown(tr).flatMap((td) => Array(td.colSpan).fill(td.textContent));
    if (marks.length !== names.length) throw new Error(`${tr.id} has ${marks.length} cells`);
    const id = tr.cells[0].title.match(/fs-\\w+/)[0];
    return [id, Object.fromEntries(names.map((name, column) => [name, marks[column]]).filter(([, mark]) => mark))];
  });
  return JSON.stringify([names, Object.fromEntries(rows)]);
}"""


def fleet(file_systems: int, clusters: int) -> dict[str, Any]:
    """The clusters are dealt out among peered VPCs. A third of the storage has something wrong."""
    names = [f"{TEAMS[n // 4 % 10]}{n // 40 or ''}-{STAGES[n % 4]}" for n in range(clusters)]
    aws: dict[str, Any] = {key: {} for key in ("vpcs", "subnets", "groups", "clusters", "nodes", "file_systems")}

    def interface(vpc: int, number: int, groups: list[str]) -> dict[str, Any]:
        return {"groups": groups, "subnet": f"subnet-{vpc}", "address": f"10.{vpc}.{number // 250}.{number % 250 + 4}"}

    for vpc in range(VPCS):
        network = {"vpc": f"vpc-{vpc}"}
        aws["vpcs"][f"vpc-{vpc}"] = {"cidrs": [f"10.{vpc}.0.0/16"]}
        aws["subnets"][f"subnet-{vpc}"] = network | {"zone": "us-east-1a", "cidr": f"10.{vpc}.0.0/16"}
        aws["groups"][f"sg-d{vpc}"] = network | {"name": "default"}
        aws["groups"][f"sg-w{vpc}"] = network | {"name": "wide", "ingress": ["tcp 2049 10.0.0.0/8"]}
    for n, name in enumerate(names):
        network = {"vpc": f"vpc-{n % VPCS}"}
        storage = {"name": f"{name}-storage", "tags": {"mountlink:storage-for": name}, "ingress": [f"tcp 2049 sg-n{n}"]}
        aws["clusters"][name] = network
        aws["groups"] |= {f"sg-n{n}": network | {"name": f"{name}-nodes"}, f"sg-s{n}": network | storage}
        node = {"tags": {"eks:cluster-name": name}, "interface": interface(n % VPCS, n, [f"sg-n{n}"])}
        aws["nodes"][f"i-{n}"] = network | node
    for n in range(file_systems):
        owner = n % clusters
        vpc, name = owner % VPCS, names[owner]
        tags = {"Name": f"{name.split('-')[0]}-{['uploads', 'cache', 'exports'][n % 3]}-{n}", "mountlink:cluster": name}
        groups, record, state = [f"sg-s{owner}"], {f"mountlink:result:sg-s{owner}": f"held {name}"}, {}
        match n % 23:
            case 1:
                groups, record = [f"sg-d{vpc}"], {}
            case 2 | 3:
                groups.append(f"sg-s{(owner + VPCS) % clusters}")
            case 4:
                groups.append(f"sg-w{vpc}")
            case 5:
                groups.append(f"sg-w{vpc}")
                tags["mountlink:accept"] = "open_to_others wide_rule"
            case 6:
                groups, record, tags = [f"sg-d{vpc}"], {}, {"Name": tags["Name"]}
            case 7:
                tags["mountlink:ignore"] = "true"
            case 8:
                tags["mountlink:cluster"] = f"{name} {names[(owner + VPCS) % clusters]}"
            case 9 if n < 50:
                state = {"state": "error"}
        endpoints = {f"fsmt-{n}": interface(vpc, clusters + n, groups) | {"tags": record}}
        found = {"kind": "efs", "vpc": f"vpc-{vpc}", "tags": tags, "endpoints": endpoints}
        aws["file_systems"][f"fs-{n:017x}"] = found | state
    return {"aws": aws}


@dataclass(frozen=True)
class Audit:
    file: Path
    lines: list[Any]


def audit(world: dict[str, Any] | Path, folder: Path) -> Audit:
    if not isinstance(world, Path):
        (folder / "world.yaml").write_text(json.dumps(world))
        world = folder / "world.yaml"
    result = harness.mountlink({}, "audit", "--world", world, "--output", "html")
    assert result.returncode == 0, result.stderr
    (folder / "audit.html").write_text(result.stdout, encoding="utf-8")
    return Audit(folder / "audit.html", harness.outcomes({}, "audit", "--world", world))


@pytest.fixture(scope="module")
def small(tmp_path_factory: pytest.TempPathFactory) -> Audit:
    return audit(harness.ROOT / "events/audit-fleet", tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module")
def large(tmp_path_factory: pytest.TempPathFactory) -> Audit:
    return audit(fleet(1000, 40), tmp_path_factory.mktemp("large"))


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH: install it, as .ci/run does"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, NO_LOOKUPS])


@contextmanager
def opened(browser: Browser, file: Path, **options: Any) -> Iterator[Page]:
    """On the way out, it requires that the page asked for nothing and that nothing went wrong in it."""
    requests: list[str] = []
    troubles: list[str] = []
    with browser.new_context(**options) as context:
        context.on("request", lambda request: requests.append(request.url))
        context.add_init_script("addEventListener('securitypolicyviolation', (e) => console.error(e.blockedURI))")
        page = context.new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.goto(file.as_uri())
        yield page
    assert (requests, troubles) == ([file.as_uri()], [])


def owners(line: Any) -> set[str]:
    return {owner["cluster"] for owner in line["owners"]}


def users(line: Any) -> set[str]:
    reaching = [reached for reached in line["clusters"] if reached["reachable"] != "no" or all_connect(line)]
    return owners(line) | {reached["cluster"] for reached in reaching}


def codes(line: Any) -> set[str]:
    return {finding["code"] for finding in line["findings"] + line["doubts"]}


def all_connect(line: Any) -> bool:
    """The wide rule lets in the clusters of the other VPCs too, although they are not known to mount."""
    return "wide_rule" in codes(line)


def has_failed(line: Any) -> bool:
    return "unreachable" in codes(line) and not line["clusters"]


def marks(line: Any, columns: list[str]) -> dict[str, str]:
    if has_failed(line):
        return {name: "✕" if name in owners(line) else "not checked" for name in columns}
    symbols = {(True, "yes"): "●", (True, "no"): "✕", (False, "yes"): "▲", (False, "no"): "\N{EN DASH}"}
    if all_connect(line):
        symbols |= {(False, "no"): "△", (False, "unknown"): "△"}
    verdicts = {reached["cluster"]: reached["reachable"] for reached in line["clusters"]}
    return {name: symbols[name in owners(line), verdicts[name]] for name in columns if name in verdicts}


def require_shown(page: Page, lines: list[Any], total: int) -> list[str]:
    """Gives the columns."""
    columns, rows = json.loads(page.evaluate(READ_MATRIX))
    assert rows == {line["resource"]: marks(line, columns) for line in lines}
    articles = page.locator("article:not([hidden])").all_text_contents()
    for text, line in zip(articles, filter(codes, lines), strict=True):
        for finding in line["findings"] + line["doubts"]:
            assert all(part in text for part in finding["message"].split("; next: "))
    expect(page.locator("output")).to_contain_text(f"{len(lines)} of {total} ")
    return list(columns)


def printed(page: Page) -> PdfReader:
    page.emulate_media(media="print")
    page.set_viewport_size({"width": LETTER_LANDSCAPE, "height": 700})
    clipped = "(all) => all.filter((element) => element.scrollWidth > element.clientWidth + 1).length"
    assert page.locator("html, .scroll, pre, #matrix tbody tr > :nth-child(-n + 2)").evaluate_all(clipped) == 0
    return PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))


def test_the_small_page_has_its_matrix_and_links_to_its_findings(browser: Browser, small: Audit) -> None:
    with opened(browser, small.file) as page:
        assert require_shown(page, small.lines, 4) == ["dev", "prod"]
        page.get_by_role("link", name="open_to_others").click()
        expect(page.locator("article:target")).to_contain_text("mountlink explain fs-0c3d --cluster dev")
        expect(page.locator("article:target")).to_be_in_viewport()


def test_the_matrix_is_a_table_to_a_screen_reader(browser: Browser, small: Audit) -> None:
    with opened(browser, small.file) as page:
        nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
        named = {(node["role"]["value"], node.get("name", {}).get("value")) for node in nodes}
        assert {("table", "Who can reach what"), ("columnheader", "dev"), ("cell", "▲")} <= named
        assert any(role == "rowheader" and "payroll" in name for role, name in named)


def test_only_the_filter_needs_javascript(browser: Browser, small: Audit) -> None:
    with opened(browser, small.file, java_script_enabled=False) as page:
        expect(page.locator("#filter")).to_be_hidden()
        expect(page.get_by_role("cell", name="▲")).to_be_visible()
        expect(page.get_by_text("mountlink apply fs-0b2c")).to_be_visible()


def test_each_filter_works_on_the_large_page(browser: Browser, large: Audit) -> None:
    filters: list[tuple[dict[str, str], Callable[[Any], bool]]] = [
        ({"Search": "EXPORTS-99"}, lambda line: "exports-99" in line["name"]),
        ({"Search": "cache 10.0.0.0/8"}, lambda line: "cache" in line["name"] and "wide_rule" in codes(line)),
        ({"Status": "accepted"}, lambda line: line["status"] == "accepted"),
        ({"Finding": "not_attached"}, lambda line: "not_attached" in codes(line)),
        ({"Cluster": "ml-dev"}, lambda line: "ml-dev" in users(line) or has_failed(line)),
        (
            {"Status": "findings", "Finding": "wide_rule", "Cluster": "ml-dev"},
            lambda line: line["status"] == "findings" and "wide_rule" in codes(line) and "ml-dev" in users(line),
        ),
    ]
    with opened(browser, large.file) as page:
        form = page.get_by_role("search")
        for fields, keeps in filters:
            for label, value in fields.items():
                if label == "Search":
                    form.get_by_role("searchbox").fill(value)
                    page.keyboard.press("Enter")
                else:
                    form.get_by_role("combobox", name=label).select_option(label=value)
            kept = list(filter(keeps, large.lines))
            assert 0 < len(kept) < 1000, fields
            assert require_shown(page, kept, 1000) == sorted(set().union(*map(users, kept))), fields
            form.get_by_role("button", name="Clear").click()
        assert len(require_shown(page, large.lines, 1000)) == 40
        form.get_by_role("searchbox").fill("nothing-is-called-so")
        assert require_shown(page, [], 1000) == []
        expect(page.get_by_text("No storage matches")).to_be_visible()


def test_marks_stay_under_their_headings_which_stay_in_view(browser: Browser, large: Audit) -> None:
    with opened(browser, large.file, viewport={"width": 1000, "height": 700}) as page:
        line, row = large.lines[900], page.locator("#s900")
        mark, heading = row.get_by_text("●"), page.locator("#columns").get_by_title(owners(line).pop(), exact=True)
        page.locator(".scroll").evaluate("(box) => box.scrollIntoView({block: 'end'})")
        mark.evaluate("(cell) => cell.scrollIntoView({block: 'center', inline: 'end'})")
        page.locator(".scroll").evaluate("(box) => box.scrollIntoView({block: 'end'})")
        for element in (mark, heading, row.locator("th")):
            expect(element).to_be_in_viewport()
        left = "(cell) => cell.getBoundingClientRect().left"
        assert mark.evaluate(left) == pytest.approx(heading.evaluate(left), abs=1)


def test_a_row_far_down_leads_to_its_findings_and_back(browser: Browser, large: Audit) -> None:
    with opened(browser, large.file) as page:
        page.locator("#s250 a").click()
        heading = page.locator("article:target").get_by_role("link", name=large.lines[250]["name"])
        expect(heading).to_be_in_viewport()
        heading.click()
        expect(page.locator("#s250:target")).to_be_in_viewport()


def test_the_large_page_prints_with_headings_on_each_sheet_and_names_its_filter(browser: Browser, large: Audit) -> None:
    with opened(browser, large.file) as page:
        sheets = printed(page).pages
        assert "support-staging" in sheets[20].extract_text()
        assert "mountlink explain" in sheets[-1].extract_text()
        page.emulate_media(media="screen")
        page.get_by_role("searchbox").fill("exports-99")
        text = " ".join(sheet.extract_text() for sheet in printed(page).pages)
        assert "Filtered by search “exports-99”: 3 of 1000" in text
        assert "uploads-" not in text


def test_clusters_that_do_not_fit_on_paper_are_listed(browser: Browser, tmp_path: Path) -> None:
    wide = audit(fleet(23, 80), tmp_path)
    with opened(browser, wide.file) as page:
        assert len(require_shown(page, wide.lines, 23)) == 80
        text = " ".join(sheet.extract_text() for sheet in printed(page).pages)
        assert "support1-prod" in text
        assert "Other clusters: not checked" in text


def test_hostile_names_run_nothing(browser: Browser, tmp_path: Path) -> None:
    world = fleet(len(HOSTILE), 8)
    for number, (found, text) in enumerate(zip(world["aws"]["file_systems"].values(), HOSTILE, strict=True)):
        found["tags"] |= {"Name": text, "mountlink:accept": text}
        found["tags"]["mountlink:cluster"] += f" {text}"
        world["aws"]["nodes"][f"i-{number + 4}"]["tags"] = {f"kubernetes.io/cluster/{text}": "owned"}
        world["aws"]["groups"][f"sg-s{number}"]["name"] = text
    with opened(browser, audit(world, tmp_path).file) as page:
        assert sorted(page.locator("h3").all_text_contents()) == sorted(HOSTILE)
        for text in HOSTILE:
            page.get_by_role("searchbox").fill(text)
            expect(page.locator("#reach .filtered")).to_contain_text(text)
            expect(page.get_by_role("heading", name=text)).to_be_visible()
        assert page.locator("script, img, [onfocus], [onerror]").count() == 1
        assert page.evaluate("window.hacked") is None
