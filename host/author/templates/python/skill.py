import thenar as phone


@phone.skill("local.my_skill")
def open_page(page: str) -> dict[str, str]:
    phone.open_app("com.android.settings", from_start=True)
    phone.scroll_to(phone.label(page))
    change = phone.tap(phone.label(page))
    return {"title": change.screen.title}
