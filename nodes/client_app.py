"""The member as a Flower ClientApp. What it must remember within a round is in the Context."""

from collections.abc import Callable
from dataclasses import asdict
from typing import cast

import msgspec
from flwr.app import ConfigRecord, Context, Error, Message, RecordDict
from flwr.clientapp import ClientApp

from federation import records
from federation.state import Contribution
from nodes.member import Aggregate, Declined, Member, RoundInputs


def _decline_politely(
    message: Message, context: Context, handle: Callable[[Message, Context], Message]
) -> Message:
    try:
        return handle(message, context)
    except Declined as reason:
        return Message(Error(0, str(reason)), reply_to=message)


def _round(content: RecordDict) -> int:
    return cast(int, content.config_records["config"]["round"])


def _inputs(message: Message, context: Context) -> RoundInputs:
    kept = context.state
    if "update" not in kept or _round(kept) != _round(message.content):
        raise Declined("this member has not taken part in this round")
    scored = "scores" in message.content
    return RoundInputs(
        records.get_state(kept)[0],
        _round(kept),
        records.get_contributions(kept, "update"),
        records.get_contributions(message.content, "scores") if scored else {},
    )


def client_app(member: Member) -> ClientApp:
    app = ClientApp(mods=[_decline_politely])

    def reply(message: Message, name: str, entry: Contribution) -> Message:
        content = RecordDict()
        records.put_contributions(content, name, {member.seat: entry})
        return Message(content, reply_to=message)

    @app.train()
    def train(message: Message, context: Context) -> Message:
        update = member.train(*records.get_state(message.content), _round(message.content))
        context.state.clear()
        context.state.update(
            {name: message.content[name] for name in ("config", "state", "certificate")}
        )
        return reply(message, "update", update)

    @app.evaluate()
    def score(message: Message, context: Context) -> Message:
        context.state.update(
            {name: r for name, r in message.content.items() if name.startswith("update")}
        )
        inputs = _inputs(message, context)
        return reply(message, "scores", member.score(inputs.state, inputs.round, inputs.updates))

    @app.query("aggregate")
    def aggregate(message: Message, context: Context) -> Message:
        claim = member.aggregate(_inputs(message, context))
        return Message(RecordDict({"aggregate": ConfigRecord(asdict(claim))}), reply_to=message)

    @app.query("endorse")
    def endorse(message: Message, context: Context) -> Message:
        try:
            claim = msgspec.convert(dict(message.content["aggregate"]), Aggregate)
        except msgspec.ValidationError as error:
            raise Declined("the aggregate is malformed") from error
        signature = member.endorse(_inputs(message, context), claim)
        content = RecordDict({"endorsement": ConfigRecord({"signature": signature})})
        return Message(content, reply_to=message)

    return app
