import thenar as phone


@phone.skill("example.about_python")
def about(fact: str) -> dict[str, str]:
    row = phone.label(fact)
    phone.call("settings.navigate", path="About phone")
    phone.scroll_to(row)
    labels = phone.find(row)[0].labels
    if len(labels) < 2:
        raise phone.Failure("TARGET_NOT_FOUND", "that row has no value")
    return {"value": labels[1]}
