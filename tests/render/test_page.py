"""The page, in a real Chromium."""

from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from leakmatrix.decide.compare import compare
from leakmatrix.render.text import visible
from tests.builders import make_result, make_run
from tests.render import samples

pytestmark = pytest.mark.browser

PHONE = {"width": 390, "height": 800}
SMALL = samples.small_run()
READ_GRID = """() => [...document.querySelectorAll(".grid tr")].filter(row => row.offsetParent)
    .map(row => [...row.cells].map(cell =>
    `${cell.colSpan} ${cell.innerText.split(/\\s+/).join(" ").trim()}`.trim()))"""


def four_axes():
    return samples.large_run((5, 2, 2, 4))


def number_of(run, case, **cell):
    return next(at for at, result in enumerate(run.results) if (result.case, result.cell) == (case, cell))


def tile(page, case, **cell):
    return page.locator(f'[data-result="{number_of(SMALL, case, **cell)}"]:visible').first


def link(case, **cell):
    return SMALL.results[number_of(SMALL, case, **cell)].id


def row_labels(page):
    return [" ".join(text.split()) for text in page.locator(".grid tbody th:visible").all_inner_texts()]


def one_table(page):
    page.get_by_label("One table").check()
    return page


def card_texts(page):
    return [" ".join(text.split()) for text in page.locator(".card").all_inner_texts()]


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE])
def test_the_first_screen_has_the_answer_and_the_matrix(show, viewport):
    page = show(SMALL, samples.nights_before(), viewport=viewport)
    expect(page.locator("h1")).to_contain_text("handle leaks")
    expect(tile(page, "handle", kit="1", dnn="1.0")).to_be_in_viewport()
    page.locator(".evidence a").first.click()
    expect(page.locator(".result:target")).to_contain_text("1 module per iteration")


def test_each_case_is_laid_out_on_the_axes_that_it_needs(show):
    page = show(SMALL)
    panels = [
        [" ".join(text.split()) for text in panel.locator("[scope=row]").all_inner_texts()]
        for panel in page.locator(".panel").all()
    ]
    assert panels == [
        ["kit", "handle dnn 1.0", "handle dnn 2.0", "handle dnn 2.1"],
        ["kit", "twin", "wrap", "compile"],
        ["dnn", "decode"],
    ]
    expect(page.locator(".tile")).to_have_count(len(SMALL.results))


def test_a_finding_is_one_card_however_many_cells_share_it(show):
    page = show(SMALL)
    (handle,) = [text for text in card_texts(page) if "handle" in text]
    for fact in ("1 module per iteration", "dnnCreate", "dnn >= 2.0", "(4 cells)", "without kit 3, dnn 1.0"):
        assert fact in handle
    expect(page.locator(".card").first.locator("polyline")).to_have_count(2)
    assert len(card_texts(page)) == 5 and "known" in card_texts(page)[-1]


def test_cards_name_the_object_and_holder_and_each_kind_of_regression(show):
    tensor, array, *_ = card_texts(show(samples.held_run()))
    assert "torch.Tensor Held by app.Tracker.history (list)" in tensor and "cupy.ndarray" in array
    _, *regressions = card_texts(show(samples.upgrade_run()))
    for text, fact in zip(regressions, ("1 instead of 0", "300 MiB", "2.00x as long"), strict=True):
        assert fact in text and "with kit >= 2 (2 cells) Nearest without kit 1" in text


def test_one_leak_under_two_names_is_never_its_own_cure(show):
    sites = {"1": "libdnn.so.9.1: create > inner", "2": "libdnn.so.9: create", "3": "libdnn.so.9: other"}
    page = show(make_run(make_result("a", {"dnn": v}, "leak", site=site) for v, site in sites.items()))
    assert ["none was measured" in text for text in card_texts(page)] == [True, True]


def test_matrix_and_details_need_no_script(show):
    page = show(SMALL, java_script_enabled=False)
    expect(page.locator(".controls")).to_be_hidden()
    expect(page.locator(".result:visible")).to_have_count(0)
    tile(page, "handle", kit="1", dnn="2.0").click()
    expect(page.locator(".result:visible")).to_contain_text("libdnn.so: dnnCreate")
    page.get_by_role("link", name="Close").click()
    expect(page.locator(".result:visible")).to_have_count(0)


def test_every_state_reads_differently_without_colour(show):
    rows = {row[0]: row[1:] for row in show(SMALL).evaluate(READ_GRID)}
    assert rows["1 handle dnn 2.1"] == ["1 no such combination", "1 1 module leak", "1 not run"]
    assert rows["1 twin"] == ["1 ✓ clean"] * 3
    assert rows["1 wrap"][1:] == ["1 ◷ timed only", "1 ◆ 2.00x slower"]
    assert rows["1 compile"] == ["1 ≈ bounded", "1 124 B leak · heap known", "1 ? inconclusive"]
    assert rows["1 decode"] == ["1 8 MiB leak · GPU memory", "1 ✕ failed", "1 ! error"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_squares_differ_in_colour_and_keep_their_contrast(show, scheme):
    page = show(SMALL, color_scheme=scheme)
    looks = page.evaluate("""() => [...document.querySelectorAll(".legend .in-verdict .pill")].map(pill =>
        ["color", "backgroundColor"].map(key => getComputedStyle(pill)[key].match(/\\d+/g).map(Number)))""")

    def light(colour):
        linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour]
        return 0.05 + 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert len({tuple(back) for _, back in looks[:4]}) == 4, "each size of leak has its own shade"
    assert min(max(light(a) / light(b), light(b) / light(a)) for a, b in looks) >= 4.5
    assert (light(looks[-1][1]) < 0.2) == (scheme == "dark")
    expect(tile(page, "compile", kit="2").locator(".meter.w1")).to_be_visible()
    expect(tile(page, "decode", dnn="1.0").locator(".meter.w4")).to_be_visible()


def test_a_result_has_its_own_link_with_all_the_evidence(show):
    page = show(SMALL, samples.nights_before(), link=link("handle", kit="2", dnn="2.0"))
    detail = page.locator(".result:visible")
    for summary in detail.locator("details:not([open]) > summary").element_handles():
        summary.click()
    text = " ".join(detail.inner_text().split())
    for fact in (
        "Its control, twin: clean",
        "Which costs 39.1 KiB of heap per iteration. Runs out in 2 h",
        "cuModuleLoadData",
        "handle.py:12 in step",
        "libdnn.so +0x1a2b",
        "16 B of heap",
        "Not watched graphs",
        "Has leaked since 2026-01-09",
        "2026-01-08 02:00 clean",
        "2.0.17",
        "leakmatrix run --case handle",
        "step 1000 done",
    ):
        assert fact in text
    expect(detail.locator("polyline.control")).to_have_count(2)
    detail.get_by_role("link", name="twin").click()
    expect(detail.locator("h2")).to_have_text("twin kit 2")


def test_details_explain_timing_and_running_out_of_memory(show):
    page = show(SMALL, link=link("wrap", kit="3"))
    detail = page.locator(".result:visible")
    expect(detail).to_contain_text("It was not checked for leaks")
    expect(detail).to_contain_text("2.00x as long (1.90x to 2.10x) as with kit 2")
    page.goto(f"{page.url.partition('#')[0]}#{link('decode', dnn='2.0')}")
    expect(detail).to_contain_text("larger than what was free")
    expect(detail).to_contain_text("800 MiB → 2.34 GiB")


@pytest.mark.parametrize(
    "make", [samples.small_run, four_axes, samples.two_gpu_run, samples.ragged_run, samples.conflicting_run]
)
def test_both_layouts_show_every_result(show, make):
    run = make()
    page = show(run)
    for _ in range(2):
        shown = page.locator(".tile:visible").evaluate_all("tiles => tiles.map(tile => +tile.dataset.result)")
        assert set(shown) == set(range(len(run.results)))
        one_table(page)


def test_rows_and_columns_can_be_chosen(show):
    page = one_table(show(SMALL))
    page.get_by_label("Place dnn").select_option("rows")
    assert ["1 handle dnn 2.1", "1 no such combination", "1 1 module leak", "1 not run"] in page.evaluate(
        READ_GRID
    )
    page.get_by_label("Place kit").select_option("rows")
    page.get_by_label("Place case").select_option("columns")
    heading, first, *others = page.evaluate(READ_GRID)
    assert heading == ["1 case", "1 handle", "1 twin", "1 wrap", "1 compile", "1 decode"]
    assert first[:3] == ["1 kit 1, dnn 1.0", "1 ✓ clean", "1 ✓ clean"]
    assert len(others) == len(SMALL.cells) - 1


def test_a_result_in_no_cell_survives_a_change_of_layout(show):
    page = one_table(show(samples.conflicting_run()))
    page.get_by_label("Place case").select_option("columns")
    for axis in ("kit", "vision"):
        page.get_by_label(f"Place {axis}").select_option("rows")
    assert ["1 kit 1, dnn 2", "1 ○ skipped", *["1 no such combination"] * 3] in page.evaluate(READ_GRID)


def test_filters_narrow_500_cells(show):
    page = one_table(show(samples.large_run()))
    assert len(row_labels(page)) == 27
    page.get_by_label("Findings only").check()
    assert len(row_labels(page)) == 11
    page.get_by_label("Filter dnn").select_option(label="4.0")
    assert row_labels(page) == ["pipeline dnn 4.0, infer 2.0", "pipeline dnn 4.0, infer 3.0", "wrapper"]
    page.get_by_role("searchbox").fill("WRAP stream")
    assert row_labels(page) == ["wrapper"]
    page.get_by_role("searchbox").fill("nothing like it")
    expect(page.get_by_role("status")).to_have_text("No result matches these filters.")


def test_filters_hide_rows_and_panels(show):
    page = show(SMALL)
    page.get_by_label("Findings only").check()
    assert row_labels(page) == ["handle dnn 2.0", "handle dnn 2.1", "wrap", "compile", "decode"]
    page.get_by_role("searchbox").fill("gpu memory")
    assert row_labels(page) == ["decode"]
    expect(page.locator(".panel:visible")).to_have_count(1)


def test_timing_view_ranks_within_one_gpu_model(show):
    page = show(samples.two_gpu_run())
    page.get_by_role("radio", name="Time").check()
    assert page.locator(".face:visible").all_inner_texts() == ["1 ms\nfastest", "4.01 ms", "2 ms\n2.00x"]


def test_memory_and_output_have_views(show):
    page = show(samples.upgrade_run())
    page.get_by_role("radio", name="Memory").check()
    assert page.evaluate(READ_GRID)[1:] == [
        ["1 infer", "1 100 MiB least", "1 ■ 300 MiB 3.00x", "1 300 MiB 3.00x"]
    ]
    page.get_by_role("radio", name="Output").check()
    assert page.evaluate(READ_GRID)[1:] == [["1 infer", "1 int", "1 ≠ differs int", "1 int"]]


def compared(page):
    rows = page.locator(".comparison tr").all()[1:]
    return [[text.strip() for text in row.locator("th, td").all_inner_texts()] for row in rows]


def test_two_stacks_are_compared_on_all_four_measurements_as_the_command_does(show):
    run = samples.upgrade_run()
    page = show(run)
    page.get_by_label("Compare two stacks").check()
    for start, end in ("13", "21", "23"):
        page.get_by_label("From kit").select_option(label=start)
        page.get_by_label("To kit").select_option(label=end)
        rows = [row for row in compare(run, {"kit": start}, {"kit": end}).rows if row.case == "infer"]
        shown = {name: cells for name, *cells in compared(page)}
        assert set(shown["infer"]) == {f"{row.difference.kind} {row.difference.text}" for row in rows}
        assert shown["idle"] == ["unchanged still passes", *["not checked"] * 3]
    expect(page.locator(".comparison")).to_contain_text("leakmatrix compare --from kit=2 --to kit=3")


def test_two_tiles_pick_two_stacks(show):
    page = show(SMALL)
    page.get_by_label("Compare two stacks").check()
    tile(page, "handle", kit="2", dnn="2.0").click()
    tile(page, "handle", kit="2", dnn="1.0").click()
    assert {name: first.split()[0] for name, first, *_ in compared(page)} == {
        "handle": "fixed",
        "decode": "fixed",
    }
    expect(page.locator(".result:visible")).to_have_count(0)


def test_timings_are_never_compared_across_gpus(show):
    page = show(samples.two_gpu_run())
    page.get_by_label("Compare two stacks").check()
    page.click('[data-result="0"]')
    page.click('[data-result="2"]')
    assert "timed on different GPU models" in compared(page)[0][2]


@pytest.mark.slow
def test_ten_thousand_results_stay_light_and_each_opens(show):
    run = samples.huge_run()
    page = show(run, link=run.results[9999].id)
    expect(page.locator(".result:visible h2")).to_have_text("case99 kit 12.4, dnn 9.9")
    assert page.evaluate("document.getElementsByTagName('*').length") < 8 * len(run.results)
    assert Path(urlparse(page.url).path).stat().st_size < 400 * len(run.results)
    page.keyboard.press("Escape")
    expect(page.locator(".result")).to_have_count(0)
    expect(page.locator(".panel").first).to_contain_text("case7")
    page.locator(".card a").first.click()
    expect(page.locator(".result:visible")).to_contain_text("4 KiB of heap per iteration")
    page.keyboard.press("Escape")
    page.check("[name=compare]")
    page.select_option('[aria-label="To dnn"]', label="9.4")
    expect(page.locator(".comparison h2")).to_have_text(
        "10 cases worse, 90 cases unchanged in what was checked."
    )


def test_works_by_keyboard(show):
    page = show(SMALL)
    page.get_by_label("One table").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(tile(page, "twin", kit="2")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".result:visible")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".result:visible")).to_have_count(0)
    expect(tile(page, "twin", kit="2")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator(".tile:focus")).to_have_count(0)


@pytest.mark.parametrize("make", [samples.small_run, four_axes, samples.hostile_run])
def test_fits_a_phone(show, make):
    page = show(make(), viewport=PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.locator(".tile").first.click()
    detail = page.locator(".result:visible")
    assert detail.evaluate("panel => panel.scrollWidth") <= PHONE["width"]


def test_a_run_that_measured_nothing_shows_no_green(show):
    page = show(samples.skipped_run())
    expect(page.get_by_role("alert")).to_contain_text("Nothing was measured")
    expect(page.locator(".clean")).to_have_count(0)
    expect(page.locator(".tile .skipped")).to_have_count(6)


def test_an_untrusted_or_incomplete_run_says_so_first(show):
    page = show(SMALL.model_copy(update={"trusted": False, "complete": False}))
    for words in ("trusted", "incomplete"):
        expect(page.get_by_role("alert").filter(has_text=words)).to_be_in_viewport()
    tile(page, "twin", kit="1").click()
    expect(page.locator(".result:visible")).to_contain_text("Do not rely on this result")


def test_a_run_without_results_has_a_page(show):
    expect(show(make_run(cells=[])).locator(".matrix")).to_contain_text("This run has no cells")


def test_results_without_a_usable_id_still_open(show):
    results = [
        make_result("a", {"x": str(at)}, id=name)
        for at, name in enumerate(["a\nb", "b", "b", "page:data", ""])
    ]
    page = show(make_run(results))
    for at in range(5):
        page.click(f'[data-result="{at}"]')
        expect(page.locator(".result:visible h2")).to_have_text(f"a x {at}")
        page.keyboard.press("Escape")


def test_users_text_stays_text(show):
    page = show(samples.hostile_run())
    shown = visible(samples.HOSTILE)
    page.get_by_label("Findings only").check()
    assert page.locator(".grid tbody th b").first.text_content() == shown
    page.locator(".tile").nth(1).click()
    assert page.locator(".result:visible pre").last.text_content() == shown
    page.keyboard.press("Escape")
    page.get_by_label("Compare two stacks").check()
    page.locator(".tile").nth(0).click()
    page.locator(".tile").nth(1).click()
    expect(page.locator(".comparison")).to_contain_text("<img src=x")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.owned") is None


def test_the_policy_stops_a_script_that_is_not_the_pages_own(show, browser):
    page = browser.new_page()
    page.goto(show(SMALL).url)
    page.evaluate("""() => document.body.append(
        Object.assign(document.createElement("script"), {textContent: "window.owned = 1"}))""")
    assert page.evaluate("window.owned") is None
