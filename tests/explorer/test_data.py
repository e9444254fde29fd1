from cartwheel.files.read_options import ReadOptions
from tests.explorer.driving import Explorer

SALES = "id;größe;zip;price\n" + "".join(f"{n};{n % 7},5;{10 + n % 3};{n % 7 * 10}\n" for n in range(60))


def test_a_dropped_file_shows_how_it_was_read_and_can_be_corrected(explorer):
    page = explorer.page
    files = page.evaluate_handle(
        "text => { const drop = new DataTransfer(); drop.items.add(new File([text], 'sales.csv')); return drop }", SALES
    )
    with page.expect_request("**/job/tree"):
        page.dispatch_event("body", "drop", {"dataTransfer": files})
    assert "tree for price" in explorer.settled().text("#tree-title")
    explorer.turn_to("Data")
    assert "semicolon-separated" in explorer.text("#data-notes")
    assert "größe number text 0.5 to 6.5" in explorer.text("#columns")
    assert not page.get_by_label("Use id").is_checked()

    page.get_by_label("Read zip as").select_option("text")
    assert "3 values: 10, 11, 12" in explorer.settled().text("#columns")
    explorer.click("[aria-label='Use id']").click("[aria-label='Use größe']").select("target", "zip")
    explorer.click("#data-next")
    assert "Classification tree for zip" in explorer.text("#tree-title")
    assert page.locator("#fit [aria-label=Across] option").all_text_contents() == ["id", "price"]


def test_a_file_that_cannot_be_read_leads_to_the_field_that_mends_it(concrete):
    title = concrete.text("#tree-title")
    concrete.upload("sales.csv", SALES.encode("cp1252"))
    assert "line 1: the bytes are not UTF-8" in concrete.mistake_beside("encoding")
    assert concrete.page.text_content("#tree-title") == title
    assert "not a known encoding" in concrete.type("encoding", "cp").mistake_beside("encoding")
    assert "größe" in concrete.type("encoding", "cp1252").text("#columns")
    assert not concrete.page.locator(".mistake").count()


def test_a_faulty_column_can_be_left_out(explorer):
    explorer.upload("t.csv", b"a,b,y\n" + b"".join(b"%d,%d,%d\n" % (n, n, n) for n in range(30)) + b"inf,1,1\n")
    assert "infinite value" in explorer.mistake_beside("missing")
    assert "from 31 rows" in explorer.click("[aria-label='Use a']").turn_to("Tree").text("#tree-title")


def test_the_command_lines_options_carry_over(page, serve, tmp_path):
    (path := tmp_path / "sales.csv").write_text(SALES, "cp1252")
    explorer = Explorer(page, serve(path, options=ReadOptions(encoding="cp1252"), target="Größe", drop=["ZIP"]).address)
    assert "tree for größe" in explorer.text("#tree-title")
    assert explorer.turn_to("Data").field("encoding").input_value() == "cp1252"
    assert explorer.click("[aria-label='Use zip']").page.get_by_label("Use zip").is_checked()


def test_names_stay_text(explorer):
    rows = "".join(f"<u>{n % 2},{n},<s>{n % 2}\n" for n in range(40))
    explorer.upload("<i id=made>.csv", f"<img id=made>,__proto__,花瓣 <u>\n{rows}".encode())
    assert "<img id=made>" in explorer.text("#tree-view")
    explorer.turn_to("Try a row").type("edits.__proto__", 3).type("edits.<img id=made>", "<u>1")
    assert explorer.text(".prediction b") == "<s>1, 100.0%"
    assert "<s>0" in explorer.turn_to("Data").text("#preview")
    assert "<s>0" in explorer.turn_to("Clusters").text("#cross")
    assert not explorer.page.locator("#made, u, s").count()
