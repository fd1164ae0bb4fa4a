import pytest
from playwright.sync_api import expect

from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import AttributeValue, LinkEnd
from tests.browser.live_server import open_page_as_user
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import assert_accessible

pytestmark = pytest.mark.sqlite


@pytest.fixture
def edit(live_server, transactional_db, page, lead):
    return lambda project: open_page_as_user(page, live_server, lead, f"/projects/{project.pk}/scheme/")


def save_scheme(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save as version").click()


def test_scheme_editor_previews_and_versions_labels_and_guidelines(edit, lead):
    project = make_project(5, lead=lead)
    Annotator(project).work(lambda text: "joy")
    page = edit(project)
    page.get_by_role("button", name="Add a label").click()
    page.keyboard.type("awe")
    page.get_by_label("Key of label 11").fill("a")
    page.get_by_label("Definition of label 11").fill("Wonder at <b>vast</b> things")
    page.get_by_role("button", name="Move label 11 up").click()
    page.get_by_role("button", name="Remove label 2", exact=True).click()
    page.get_by_label("Guidelines", exact=True).fill("# Be *careful*")
    page.get_by_label("Name of label 1", exact=True).fill("delight")
    assert_accessible(page)

    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("dialog").get_by_role("heading", name="Be careful")).to_be_visible()
    expect(page.get_by_role("dialog")).to_contain_text("Wonder at <b>vast</b> things")
    page.keyboard.press("Escape")

    save_scheme(page)
    expect(page.get_by_role("alert")).to_contain_text("The label 'joy' is in use")
    page.get_by_label("Name of label 1", exact=True).fill("joy")
    save_scheme(page)
    expect(page.get_by_text("Added awe. Removed trust. Changed the guidelines.")).to_be_visible()
    project.refresh_from_db()
    assert project.scheme_version == 2
    assert project.scheme.label_attribute.values[-2] == AttributeValue("awe", "Wonder at <b>vast</b> things", key="a")


def test_scheme_editor_builds_span_scheme_and_propagates_renames(edit, lead):
    project = make_project(2, lead=lead)
    page = edit(project)
    for kind, name in (("span", "cue"), ("span", "scope"), ("link", "covers")):
        page.get_by_role("button", name=f"Add a {kind} layer").click()
        page.keyboard.type(name)
    page.get_by_role("button", name="Remove this layer").first.click()
    cue = page.get_by_role("group", name="layer 1")
    cue.get_by_label("May have gaps").check()
    cue.get_by_role("button", name="Add an attribute").click()
    page.keyboard.type("strength")
    cue.get_by_label("Name of value 1").fill("low")
    cue.get_by_label("Name of value 2").fill("high")
    cue.get_by_role("button", name="More about value 2").click()
    cue.get_by_role("checkbox", name="Chosen by default").check()
    page.get_by_role("group", name="end 1").get_by_label("cue").check()
    cue.get_by_label("Name of value 2").fill("strong")
    cue.get_by_label("Name of the layer").fill("hedge")
    expect(page.get_by_role("group", name="end 1").get_by_label("hedge")).to_be_checked()
    assert_accessible(page)
    save_scheme(page)

    project.refresh_from_db()
    hedge, scope, covers = project.scheme.layers
    assert (hedge.name, hedge.kind, hedge.discontinuous, scope.name) == ("hedge", "span", True, "scope")
    assert (hedge.attributes[0].names, hedge.attributes[0].default) == (("low", "strong"), "strong")
    assert covers.ends == (LinkEnd("from", ("hedge",)), LinkEnd("to"))


def test_scheme_editor_save_without_edits_is_noop(edit, lead):
    page = edit(make_project(2, lead=lead, scheme=load_scheme("sentiml")))
    expect(page.get_by_role("heading", name="Link layer")).to_be_visible()
    expect(page.get_by_text("Not saved yet")).to_be_hidden()
    save_scheme(page)
    expect(page.get_by_text("Nothing had changed.")).to_be_visible()
