from selor.cli import terminal


def test_columns_line_up_whatever_the_width_of_their_signs():
    family = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
    rows = [["東京", 1], ["e\u0301", 2], [family, 3], ["\x1b", 4]]
    assert list(terminal.table(["a", "n"], [rows], right=["n"])) == [
        "a     n",
        "東京  1",
        "e\u0301     2",
        f"{family}    3",
        "\\x1b  4",
    ]
