from tests.support.tutorial import follow


def test_the_first_project_goes_as_its_page_says(shop):
    assert len(list(follow(shop, "first-project.md"))) == 10
    assert shop.rows("analytics.takings") == [("north", 119), ("south", 35)]
