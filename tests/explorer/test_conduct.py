"""Mistakes, slow fits, other tabs, the keyboard and the size of the window."""

from tests.explorer.driving import Explorer


def test_a_bad_value_is_answered_beside_its_field_and_the_last_tree_stays(concrete):
    shown = concrete.type("depth", 3).text("#tree .results")
    for name, text in (("tol_s", "1,5"), ("tol_s", "nan"), ("tol_n", "2.5"), ("depth", "-1"), ("leaves", "9")):
        good = concrete.field(name).input_value()
        assert concrete.type(name, text).mistake_beside(name).startswith("Give a")
        assert concrete.text("#tree .results") == shown
        assert not concrete.type(name, good).page.locator(".mistake").count()
    assert "compressive_strength" in concrete.pick("Classification").text(".mistake")
    assert concrete.text("#tree .results") == shown


def test_a_long_fit_shows_progress_and_can_be_cancelled(concrete, gate):
    page, leaves = concrete.page, concrete.leaves
    concrete.field("depth").fill("2")
    page.wait_for_selector("#busy:has-text('Waiting') progress[value]")
    page.click("text=Cancel")
    assert gate.left.wait(120)  # the server has stopped too
    assert (concrete.settled().leaves, concrete.field("depth").input_value()) == (leaves, "")
    assert page.is_hidden("#busy")


def test_a_slow_old_answer_never_replaces_a_newer_one(concrete, gate):
    # Even if the browser fails to hang up, and the old answer arrives whole.
    concrete.page.evaluate("() => { AbortController.prototype.abort = () => {} }")
    concrete.field("depth").fill("2")
    assert gate.reached.wait(120)
    assert concrete.type("depth", 1).leaves == 2
    answers = "performance.getEntriesByType('resource').filter(entry => entry.name.endsWith('job/tree')).length"
    count = concrete.page.evaluate(answers)
    gate.opened.set()
    concrete.page.wait_for_function(f"() => {answers} > {count}")
    concrete.page.evaluate("new Promise(done => setTimeout(done, 100))")
    assert concrete.leaves == 2


def test_two_tabs_do_not_disturb_each_other(concrete, server, gate):
    concrete.field("depth").fill("2")
    concrete.page.wait_for_selector("#busy")
    other = Explorer(concrete.page.context.new_page(), server.address).example("penguins.csv").type("leaves", 3)
    gate.opened.set()
    assert concrete.settled().text("#tree-title").startswith("Regression tree for compressive_strength: 4 leaves")
    assert other.type("leaves", 2).text("#tree-title").startswith("Classification tree for species: 2 leaves")


def test_a_reload_keeps_the_work(concrete):
    shown = concrete.type("tol_n", 9).type("leaves", 7).text("#scores")
    concrete.page.reload()
    assert (concrete.settled().text("#scores"), concrete.field("tol_n").input_value()) == (shown, "9")


def test_the_keyboard_alone_gets_from_an_example_to_a_download(explorer):
    page = explorer.page

    def reach(selector, key):
        for _ in range(40):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                page.keyboard.press(key)
                return explorer.settled()
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {selector}")

    reach("#examples :last-child", "Enter")
    assert reach("#size", "End").leaves > 3
    reach(".node", "ArrowDown")
    assert "collapsed" in reach("#collapse", "Enter").text("#cost")
    reach("#take", "Enter")
    with page.expect_download() as download:
        reach("[value=model]", "Enter")
    assert download.value.suggested_filename == "penguins-tree.json"
    reach("#pages [aria-selected=true]", "ArrowLeft")
    assert page.is_visible("#columns")


def test_nothing_spills_out_of_a_small_laptops_window(explorer):
    explorer.page.set_viewport_size({"width": 1280, "height": 640})
    explorer.example("penguins.csv")
    spilt = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.id || one.className)"
    for tab in ("Tree", "Data", "Clusters"):
        assert explorer.turn_to(tab).page.locator("html, .bar, .controls, .results, .card").evaluate_all(spilt) == []
        assert explorer.page.evaluate("document.documentElement.scrollHeight") == 640
