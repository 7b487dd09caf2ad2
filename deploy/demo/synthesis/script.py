"""What the synthetic voices say. Every person here is fictional."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str
    # "whispering" or "shouting".
    delivery: str = ""
    # "Drill" runs under the line, and "Doorbell" rings as it starts.
    sound: str = ""
    # How far the drill lies under the speech.
    under_db: float = 9


VOICES = {
    "Ines": "af_heart",
    "Tomas": "am_michael",
    "Wren": "bf_emma",
    "Ada": "af_bella",
    "Bea": "bf_isabella",
    "Cleo": "af_kore",
    "Dov": "am_fenrir",
    "Emil": "bm_george",
    "Finn": "am_puck",
}

DEMO_ENROLMENT = {
    "Ines": (
        "The morning fog lifted slowly from the valley, and the village began to wake.",
        "A good map shows every bridge, every river, and each of the narrow roads between them.",
    ),
    "Tomas": (
        "Several bright boats were tied along the harbour wall before the storm arrived.",
        "Nobody could remember who had planted the tall row of poplars by the mill.",
    ),
    "Wren": (
        "The old lighthouse still flashes twice a minute, although few ships pass that way.",
        "She measured the flour, warmed the butter, and waited for the dough to rise.",
    ),
}

# One conversation a file. deploy/demo/history.tsv says when each took place.
DEMO_HISTORY = {
    "telescope": (
        Line("Ines", "I put the telescope in the attic, so that nobody trips over it."),
        Line("Tomas", "Good idea. The sky should be clear again by the end of the month."),
    ),
    "pottery": (Line("Tomas", "I have signed us up, and the pottery class is on Tuesday."),),
    "chocolates": (
        Line("Wren", "Come over here for a moment, because I want to tell you something."),
        Line("Wren", "I have hidden the chocolates behind the dictionaries.", "whispering"),
    ),
    "circus": (
        Line("Ines", "Before I forget, there is some good news about the holidays."),
        Line(
            "Ines",
            "I booked the circus tickets for the end of the summer.",
            sound="Drill",
            under_db=18,
        ),
    ),
    "greenhouse": (
        Line("Tomas", "I went out to look at the tomatoes early this morning."),
        Line("Tomas", "Somebody left the greenhouse open all night again!", "shouting"),
        Line("Wren", "Sorry about that. I will go and close it straight away."),
    ),
    "pottery-again": (
        Line("Wren", "The teacher says that the pottery class is now on Friday."),
        Line(
            "Ines", "That must be the neighbours, coming to borrow some chairs.", sound="Doorbell"
        ),
    ),
}

# tests/fixtures/<speaker>-<n>.opus
FIXTURE_SENTENCES = {
    "Ada": (
        "The canoe is stored behind the garage for the winter.",
        "My trombone lesson is on Wednesday at four in the afternoon.",
        "We need more marmalade and a large bag of walnuts.",
        "The museum opens a new room of old clocks next spring.",
        "I painted the garden bench a deep shade of green.",
    ),
    "Bea": (
        "I planted forty tulips along the fence this morning.",
        "The lantern needs new batteries before we go camping.",
        "Our cousin is flying in from Lisbon on Saturday night.",
        "There is a jar of buttons on the top shelf of the wardrobe.",
        "The choir will sing three songs at the winter concert.",
    ),
    "Cleo": (
        "The chess club meets in the room above the bakery.",
        "I paid twelve dollars for a book of rare stamps.",
        "A family of swallows is nesting under our roof again.",
        "Please water the lemon tree twice a week while I am away.",
        "The long road to the lake was closed because of snow.",
    ),
    "Dov": (
        "I hung the hammock between the two apple trees.",
        "The ladder is too short to reach the upstairs window.",
        "We should sharpen the kitchen knives before the holiday.",
        "My brother sold his motorcycle and bought a sailing boat.",
        "The soup needs another hour and a little more pepper.",
    ),
    "Emil": (
        "The evening train to the coast leaves from platform nine.",
        "I found a silver coin while digging in the orchard.",
        "The carpenter will bring the new shelves on Monday.",
        "Our grandfather kept bees for more than thirty years.",
        "A strong wind blew the washing over the garden wall.",
    ),
    "Finn": (
        "I left my skates in the blue box under the stairs.",
        "The science project is about volcanoes and earthquakes.",
        "We watched a film about penguins and ate all the popcorn.",
        "My kite got stuck in the tallest tree in the park.",
        "The puzzle has a thousand pieces and one is missing.",
    ),
}

FIXTURE_SPECIALS = {
    "thank-you": Line("Ada", "Thank you."),
    "yeah": Line("Dov", "Yeah."),
    "furious-calmly": Line("Ada", "I'm furious about what happened to the garden."),
    "question-canoe": Line("Dov", "Where is the canoe stored?"),
    "question-trombone": Line("Ada", "When is my trombone lesson?"),
    "whisper": Line("Ada", FIXTURE_SENTENCES["Ada"][2], "whispering"),
    "shout": Line("Dov", "Get those muddy boots off the carpet right now!", "shouting"),
    "speech-over-drill": Line("Emil", FIXTURE_SENTENCES["Emil"][2], sound="Drill"),
}
