"""A new skill's folder runs these under pytest. The last two must give errors."""

import pytest


def test_the_manifest_holds(phone):
    with pytest.raises(phone.Failure, match="CAPABILITY_DENIED"):
        phone.press_key("home")
    with pytest.raises(phone.Failure, match="OUT_OF_SCOPE"):
        phone.open_app("com.example.notes")


def test_a_guard_ends_the_task(phone):
    phone.open_app("com.example.shop")
    phone.tap("Cart")
    with pytest.raises(phone.Failure, match="APPROVAL_REQUIRED"):
        phone.tap("Pay now")


@pytest.mark.phone(phone="xiaomi", before=[{"skill": "app.open", "input": {"app": "com.android.settings"}}])
def test_the_keys_of_a_case_hold(phone):
    assert phone.exists("WLAN")


@pytest.mark.phone(screen="Nowhere")
def test_a_wrong_screen(phone):
    phone.open_app("com.android.settings")


@pytest.mark.phone(phon="xiaomi")
def test_a_wrong_key(phone):
    phone.look()
