from tests import world

MARKUP = '<a href="/x">Bold</a> & %{x}'


def test_a_visitor_reads_the_board_a_team_s_story_and_the_log(new_page, assert_accessible):
    release, user = world.opened(), world.person(team=MARKUP)
    world.submit(world.person(team="Other"), release, world.predictions(0, 0.6))
    for file in (world.predictions(1, 0.9), world.predictions(2), world.probe(2)):
        world.submit(user, release, file, note=f"<script>alert(1)</script> {MARKUP}")
    world.close(release)

    page = new_page(color_scheme="dark", viewport={"width": 390, "height": 800})
    page.goto("/benchmarks/")
    assert_accessible(page)
    page.get_by_role("link", name="Pets").click()
    answer = page.get_by_role("heading", name="are clearly ahead").bounding_box()
    assert answer["y"] + answer["height"] < 560  # within a small phone's first screen
    page.locator(".chart .point").first.hover(force=True)
    assert "Validation score" in page.locator(".hovertext").text_content()
    assert page.locator(".legendtext").all_text_contents() == [f"{MARKUP[:21]}…", "Other"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert_accessible(page)

    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 900})
    page.get_by_role("button", name="Compare two teams").click()
    assert "ahead of Other" in page.locator("#answer").text_content()
    assert_accessible(page)
    page.go_back()
    page.get_by_role("button", name="Before and after").click()
    assert_accessible(page)
    page.get_by_role("link", name=MARKUP).click()
    page.locator(".chart .point").first.hover(force=True)
    assert "<script>alert(1)</script>" in page.locator(".hovertext").text_content()
    assert "%{x}" in page.locator(".hovertext").text_content()
    assert page.locator(".chart a, .modebar").count() == 0
    drawn = " ".join(page.locator(".legendtext").all_text_contents())
    for part in ("noise band", "Best so far", "Luck alone", "Board score", "Test score", "Refused"):
        assert part in drawn
    assert_accessible(page)

    page.get_by_role("link", name="Entry").first.click()
    assert_accessible(page)
    page.get_by_role("link", name="The log around this entry").click()
    assert_accessible(page)
    page.goto("/benchmarks/pets/embed/")
    assert_accessible(page)


def test_the_axis_of_a_chart_with_one_score_stays_close_to_it(page):
    attempt = world.submit(world.person(team="Owls"), world.opened(), world.predictions(0))
    page.goto("/benchmarks/pets/")
    page.locator(".chart .point").wait_for()
    low, high = attempt.figure.interval
    ticks = [float(tick) for tick in page.locator(".ytick").all_text_contents()]
    assert low <= min(ticks) < max(ticks) <= high
