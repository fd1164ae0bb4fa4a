"""Helpers that drive the annotator's work page through the keyboard."""

from playwright.sync_api import expect


def wait_for_state(page):
    """Wait until no request is in flight, and return the page state: guidelines, working, missed, waiting or ended."""
    return page.locator('#work:not([data-state="loading"], [data-state="sending"])').get_attribute("data-state")


def expect_state(page, expected_state):
    expect(page.locator("#work")).to_have_attribute("data-state", expected_state)


def wait_for_debounce(page):
    """Wait until the next Enter or click no longer counts as a repeat of the previous one."""
    page.wait_for_timeout(550)


def submit_bypassing_debounce(page, keys="Control+Enter"):
    """Press `keys` after an unbound key, so that they do not count as a double press."""
    page.keyboard.press("F9")
    page.keyboard.press(keys)


def start_work(page):
    """Dismiss the guidelines or the previous HIT's missed gold, and return the page state."""
    while wait_for_state(page) in ("guidelines", "missed"):
        submit_bypassing_debounce(page, "Enter")
    return wait_for_state(page)


def get_item_texts(page):
    return page.locator(".work-items .text").all_text_contents()


def get_item_labels(page):
    return page.locator(".work-answer").all_text_contents()


def answer_hit(page, keys):
    """Press `keys`, one per item, then Enter. Return the resulting page state."""
    for key in (*keys, "Enter"):
        page.keyboard.press(key)
    return wait_for_state(page)
