"""Lets threads that ask git the same question share one answer. A server decides several cases of a project at once."""

import functools
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class _Question(Generic[T]):
    def __init__(self) -> None:
        self.being_read = threading.Lock()
        self.next_answer: Future[T] | None = None


def shared(read: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
    """A caller gets the result of a read that began after it called, so it is never stale. It must not change it."""
    questions: WeakValueDictionary[Hashable, _Question[T]] = WeakValueDictionary()
    joining = threading.Lock()

    @functools.wraps(read)
    def ask(*arguments: *Arguments) -> T:
        with joining:
            question = questions.setdefault(arguments, _Question())
            is_first = question.next_answer is None
            answer = question.next_answer = question.next_answer or Future()
        if is_first:
            with question.being_read:
                with joining:
                    question.next_answer = None
                try:
                    answer.set_result(read(*arguments))
                except BaseException as error:  # every caller raises it
                    answer.set_exception(error)
        return answer.result()

    return ask
