"""The calls that manage a space's voices and taught sounds."""

import logging
from collections.abc import Sequence

import grpc

from earwitness import v1
from earwitness._audio import clips_by_call
from earwitness._base import Base, changes
from earwitness._connection import Error, StrPath


def _warn_of(quality: v1.SampleQuality) -> None:
    for problem in quality.problems:
        # A log holds no names.
        advice = problem.advice.replace(f'"{problem.other}"', "another")
        logging.getLogger("earwitness").warning("the sample could be better: %s", advice)


class SpeakerCalls(Base):
    """A speaker is given by name, alias or id."""

    async def enroll(self, name: str, *clips: StrPath | v1.Audio) -> v1.Speaker:
        """Learns a voice from about 10 s of that person alone, and logs a poor sample's faults."""
        reply = await SpeakerCalls.enroll_with_quality(self, name, *clips)
        _warn_of(reply.quality)
        return reply.speaker

    async def enroll_with_quality(
        self, name: str, *clips: StrPath | v1.Audio
    ) -> v1.EnrollSpeakerResponse:
        """As `enroll`. The reply's `quality` says how good the clips were, and what to do."""
        replies = []
        for audio in await self._work(lambda: clips_by_call(clips)):
            request = v1.EnrollSpeakerRequest(
                space=self.space, time_zone=self.time_zone, name=name, clips=audio
            )
            replies.append(
                await self._call(self.speakers.EnrollSpeaker, request, v1.EnrollSpeakerResponse)
            )
        worst = max(replies, key=lambda reply: reply.quality.grade)
        return v1.EnrollSpeakerResponse(speaker=replies[-1].speaker, quality=worst.quality)

    async def list_speakers(self) -> list[v1.Speaker]:
        """Every named and unnamed voice."""
        request = v1.ListSpeakersRequest(space=self.space)
        return await self._pages(self.speakers.ListSpeakers, request, "speakers")

    async def update_speaker(
        self,
        speaker: str,
        *,
        name: str | None = None,
        aliases: Sequence[str] | None = None,
        media: bool | None = None,
        opted_out: bool | None = None,
    ) -> v1.Speaker:
        """Changes what is given. Opting out forgets the speaker's records."""
        fields, mask = changes(name=name, aliases=aliases, media=media, opted_out=opted_out)
        request = v1.UpdateSpeakerRequest(
            space=self.space, speaker=v1.Speaker(id=speaker, **fields), update_mask=mask
        )
        reply = await self._call(self.speakers.UpdateSpeaker, request, v1.UpdateSpeakerResponse)
        return reply.speaker

    async def name_speaker(self, speaker: str, name: str, *, merge: bool = False) -> v1.Speaker:
        """Names a voice, and so its past. With `merge`, it joins whoever has that name already."""
        try:
            return await SpeakerCalls.update_speaker(self, speaker, name=name)
        except Error as error:
            if not merge or error.code != grpc.StatusCode.ALREADY_EXISTS:
                raise
        return (await SpeakerCalls.merge_speakers(self, speaker, name)).speaker

    async def merge_speakers(self, source: str, target: str) -> v1.MergeSpeakersResponse:
        """Gives `source`'s records to `target`. Reassign the reply's `record_ids` to undo it."""
        request = v1.MergeSpeakersRequest(space=self.space, source=source, target=target)
        return await self._call(self.speakers.MergeSpeakers, request, v1.MergeSpeakersResponse)

    async def reassign_records(self, record_ids: Sequence[str], speaker: str) -> v1.Speaker | None:
        """Credits records to `speaker`, or if that is empty, to no one."""
        request = v1.ReassignRecordsRequest(
            space=self.space, record_ids=record_ids, speaker=speaker
        )
        reply = await self._call(self.speakers.ReassignRecords, request, v1.ReassignRecordsResponse)
        return reply.speaker if reply.HasField("speaker") else None

    async def delete_speaker(self, speaker: str) -> None:
        """Removes a voice and its voiceprints. Its records stay, with an unknown speaker."""
        request = v1.DeleteSpeakerRequest(space=self.space, speaker=speaker)
        await self._call(self.speakers.DeleteSpeaker, request, v1.DeleteSpeakerResponse)

    async def teach_sound(self, name: str, *clips: StrPath | v1.Audio) -> v1.TaughtSound:
        """Learns a sound from a few clips with no speech, and logs a poor sample's faults."""
        reply = await SpeakerCalls.teach_sound_with_quality(self, name, *clips)
        _warn_of(reply.quality)
        return reply.sound

    async def teach_sound_with_quality(
        self, name: str, *clips: StrPath | v1.Audio
    ) -> v1.TeachSoundResponse:
        """As `teach_sound`. The reply's `quality` says how good the clips were, and what to do."""
        replies = []
        for audio in await self._work(lambda: clips_by_call(clips)):
            request = v1.TeachSoundRequest(
                space=self.space, time_zone=self.time_zone, name=name, clips=audio
            )
            replies.append(await self._call(self.admin.TeachSound, request, v1.TeachSoundResponse))
        worst = max(replies, key=lambda reply: reply.quality.grade)
        return v1.TeachSoundResponse(sound=replies[-1].sound, quality=worst.quality)

    async def delete_sound(self, name: str) -> None:
        """Removes a taught sound. Past records keep their labels."""
        request = v1.DeleteSoundRequest(space=self.space, name=name)
        await self._call(self.admin.DeleteSound, request, v1.DeleteSoundResponse)
