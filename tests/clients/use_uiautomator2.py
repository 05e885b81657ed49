"""Drives the virtual phone with uiautomator2. Takes the phone's serial."""

import sys

import uiautomator2

phone = uiautomator2.connect(sys.argv[1])
assert phone.info["displayWidth"] == 1080
phone.app_start("com.example.notes")
assert "Shopping list" in phone.dump_hierarchy()
phone.xpath("New note").click()
phone.xpath("Title").click()
phone.send_keys("你好 it's")
assert 'text="你好 it\'s"' in phone.dump_hierarchy()
assert phone.screenshot().size == (1080, 2400)
