import wmill


def main():
    client = wmill.Windmill()
    first_state = wmill.get_state()
    wmill.set_state({"seen": 1})
    assert wmill.get_workspace() == client.workspace
    return [
        wmill.get_variable("f/demo/greeting"),
        client.get_resource("$res:f/demo/service")["url"],
        wmill.get_resource("f/demo/absent", none_if_undefined=True),
        wmill.run_script_by_path("f/demo/add", {"a": 1, "b": 2}),
        client.run_script(path="f/demo/add", args={"a": 3, "b": 4}, timeout=60),
        first_state,
        client.state,
    ]
