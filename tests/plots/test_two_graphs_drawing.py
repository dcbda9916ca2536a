"""A graph that is drawn against another."""

import jaxbn


def test_two_dags_are_drawn_together_though_they_form_a_cycle():
    figure = jaxbn.plot(["a -> b", "b -> c"], truth=["c -> a"])
    assert len(figure.axes[0].collections[0].get_paths()) == 3
