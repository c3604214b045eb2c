"""What a run says while it works. This base class says nothing."""


class Progress:
    def stage(self, text: str, total: int | None = None) -> None:
        pass

    def advance(self, done: int, note: str = "") -> None:
        pass

    def window(self, done: int, idle_seconds: int) -> None:
        self.advance(done, f"no block for {idle_seconds} s" if idle_seconds > 5 else "")
