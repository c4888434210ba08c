"""The memo that the clones in a search share, and that ends when the search does.

scikit-learn's searches clone the user's estimator once, and clone that for every fit.
So a clone gets a memo for its own clones, and they refer to it only weakly. Wrappers
such as bagging clone likewise, but keep the parent, and so would keep its memo. Only a
search sets parameters on each clone, so only such clones join.
"""

from typing import Self
from weakref import ref

from .._engine.memo import Memo
from .._support.dispatch import OnDevices


class SharingClones(OnDevices):
    """An estimator whose fit can use the work of its siblings."""

    _parents_memo: ref[Memo]

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._clones_memo = Memo()
        if memo := vars(self).get("_clones_memo"):
            twin._parents_memo = ref(memo)
        return twin

    def set_params(self, **params: object) -> Self:
        """Set parameters, as any scikit-learn estimator does.

        Parameters
        ----------
        **params
            Values, by the names that the constructor has.

        Returns
        -------
        self : object
        """
        if params and "_parents_memo" in vars(self):
            self._siblings_memo = self._parents_memo
        return super().set_params(**params)

    def _join(self, memo: Memo) -> None:
        self._siblings_memo = ref(memo)

    def _take_memo(self) -> Memo | None:
        """Return the siblings' memo, if any. An estimator keeps none past `fit`."""
        self.__dict__.pop("_clones_memo", None)
        self.__dict__.pop("_parents_memo", None)
        shared = self.__dict__.pop("_siblings_memo", None)
        return shared and shared()

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        return {name: state[name] for name in state if not name.endswith("_memo")}
