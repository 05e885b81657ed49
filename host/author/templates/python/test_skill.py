# Run these with: pytest
from skill import open_page


def test_opens_a_page(phone):
    assert open_page("Battery") == {"title": "Battery"}
    assert phone.exists("Battery Saver")
