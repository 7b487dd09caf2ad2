import pytest
from earwitness import v1
from earwitness._follow_ups import FollowUps
from earwitness.bridges import phrases
from earwitness.bridges.phrases import Command, Verb


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("OK.", Command(Verb.YES)),
        ("Yes please, go ahead", Command(Verb.YES)),
        ("No, don\N{RIGHT SINGLE QUOTATION MARK}t", Command(Verb.NO)),
        ("Okay, forget that.", Command(Verb.FORGET_THAT)),
        ("Could you forget what I just said, please?", Command(Verb.FORGET_THAT)),
        ("forget the gate code", Command(Verb.FORGET_TOPIC, "the gate code")),
        ("Forget what I told you about Dr. Oak.", Command(Verb.FORGET_TOPIC, "Dr. Oak")),
        ("Forget everything about the party", Command(Verb.FORGET_TOPIC, "the party")),
        ("That's a secret!", Command(Verb.KEEP_PRIVATE)),
        ("Stop listening.", Command(Verb.PAUSE)),
        ("Please stop listening for two hours.", Command(Verb.PAUSE, "for two hours")),
        ("You can start listening again", Command(Verb.RESUME)),
        ("Forget Tuesday, the vet is on Wednesday.", None),
        ("Forget Tuesday. The vet is on Wednesday.", None),
        ("Don't forget that the gate sticks.", None),
        ("I always forget the gate code.", None),
        ("Yes, the plumber came.", None),
        ("", None),
    ],
)
def test_only_a_whole_turn_is_a_command(text, command):
    assert phrases.command(text) == command


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        ("Forget them.", Verb.YES),
        ("Delete it, please.", Verb.YES),
        ("Yes, forget that one.", Verb.YES),
        ("No, forget it.", Verb.NO),
        ("Forget it.", Verb.FORGET_THAT),
    ],
)
def test_a_reply_to_an_offer_to_forget(text, verb):
    assert phrases.command(text, replying=True) == Command(verb)


@pytest.mark.parametrize(
    ("text", "note", "secret"),
    [
        ("Remember this: the safe is open.", "the safe is open.", ""),
        ("Remember this week is half term.", "this week is half term.", ""),
        ("Remember that.", "", ""),
        ("Please keep this private: the ring is in the vase.", "", "the ring is in the vase."),
        ("The ring is in the vase, but don't tell anyone.", "", "The ring is in the vase"),
        ("Keep that private, please.", "", ""),
        ("That's a secret door.", "", ""),
    ],
)
def test_a_note_is_taken_without_the_words_that_ask_for_it(text, note, secret):
    assert (phrases.note(text), phrases.private_note(text)) == (note, secret)


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("for an hour", "1 hour"),
        ("for half an hour", "30 minutes"),
        ("for an hour and a half", "1 hour and 30 minutes"),
        ("for two and a half hours", "2 hours and 30 minutes"),
        ("for the next forty-five minutes", "45 minutes"),
        ("for 1.5 days", "1 day and 12 hours"),
        ("for a couple of weeks", "2 weeks"),
        ("for three quarters of an hour", None),
        ("for 0 minutes", None),
        ("for 9000 days", None),
        ("for ten", None),
        ("until dinner", None),
    ],
)
def test_a_duration_is_read_whole_or_not_at_all(text, spelt):
    span = phrases.duration(text)
    assert (span and phrases.spell(span)) == spelt


def test_a_private_reply_is_followed_up_only_by_whoever_got_it():
    follow_ups, public = FollowUps(), v1.AskResponse(question="Where is it?")
    private = v1.AskResponse(evidence=[v1.Evidence(record=v1.Record(privacy=v1.Privacy()))])
    follow_ups.note("kitchen", "ada", public)
    assert follow_ups.last("kitchen", "dov") == public
    assert follow_ups.last("study", "ada") is None
    follow_ups.note("kitchen", "ada", private)
    assert follow_ups.last("kitchen", "ada") is not None
    assert follow_ups.last("kitchen", "dov") is None
    follow_ups.note("kitchen", "", private)
    assert follow_ups.last("kitchen", "") is None
