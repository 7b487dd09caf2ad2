"""The calls that manage spaces, tokens and the store."""

import os
from collections.abc import Sequence
from datetime import datetime

from earwitness import v1
from earwitness._base import Base, changes, timestamp
from earwitness._connection import StrPath


class AdminCalls(Base):
    async def status(self) -> v1.GetStatusResponse:
        """Reports on the daemon."""
        return await self._call(self.admin.GetStatus, v1.GetStatusRequest(), v1.GetStatusResponse)

    async def create_space(
        self,
        *,
        owner: str = "",
        policy: v1.Policy | None = None,
        vocabulary: Sequence[str] = (),
        storage_limit_bytes: int = 0,
    ) -> v1.Space:
        """Creates this client's space. The `owner` speaks and asks when no one else is known to."""
        space = v1.Space(
            name=self.space,
            time_zone=self.time_zone,
            owner=owner,
            policy=policy,
            vocabulary=vocabulary,
            storage_limit_bytes=storage_limit_bytes,
        )
        request = v1.CreateSpaceRequest(space=space)
        return (await self._call(self.admin.CreateSpace, request, v1.CreateSpaceResponse)).space

    async def get_space(self) -> v1.Space:
        request = v1.GetSpaceRequest(space=self.space)
        return (await self._call(self.admin.GetSpace, request, v1.GetSpaceResponse)).space

    async def list_spaces(self) -> list[v1.Space]:
        """Every space that the token may use."""
        return await self._pages(self.admin.ListSpaces, v1.ListSpacesRequest(), "spaces")

    async def update_space(
        self,
        /,
        *,
        time_zone: str | None = None,
        owner: str | None = None,
        vocabulary: Sequence[str] | None = None,
        storage_limit_bytes: int | None = None,
        **policy: v1.Retention | bool,
    ) -> v1.Space:
        """Changes what is given. Other arguments are fields of `v1.Policy`, and the rest stay."""
        fields, mask = changes(
            time_zone=time_zone,
            owner=owner,
            vocabulary=vocabulary,
            storage_limit_bytes=storage_limit_bytes,
            policy=policy or None,
        )
        if policy:
            mask.paths.remove("policy")
            mask.paths.extend(f"policy.{part}" for part in policy)
        space = v1.Space(name=self.space, **fields)
        request = v1.UpdateSpaceRequest(space=space, update_mask=mask)
        return (await self._call(self.admin.UpdateSpace, request, v1.UpdateSpaceResponse)).space

    async def delete_space(self, *, keep_out: bool = False) -> v1.DeleteSpaceResponse:
        """Removes this client's space with all that it holds.

        A later write creates it again, unless `keep_out`: then writes are refused until
        `create_space`, and the tokens that name only this space are revoked.
        """
        self._follow_ups.clear()
        request = v1.DeleteSpaceRequest(space=self.space, keep_out=keep_out)
        return await self._call(self.admin.DeleteSpace, request, v1.DeleteSpaceResponse)

    async def create_token(
        self,
        *scopes: v1.Scope.ValueType,
        spaces: Sequence[str] | None = None,
        description: str = "",
        speaker: str = "",
        expires: datetime | None = None,
    ) -> v1.CreateTokenResponse:
        """Makes a token for `spaces`, by default this client's. Its `secret` is shown once."""
        token = v1.Token(
            scopes=scopes,
            spaces=[self.space] if spaces is None else spaces,
            description=description,
            speaker=speaker,
            expire_time=timestamp(expires),
        )
        request = v1.CreateTokenRequest(token=token)
        return await self._call(self.admin.CreateToken, request, v1.CreateTokenResponse)

    async def list_tokens(self) -> list[v1.Token]:
        return await self._pages(self.admin.ListTokens, v1.ListTokensRequest(), "tokens")

    async def revoke_token(self, token_id: str) -> None:
        """Revokes a token, and ends its open streams."""
        request = v1.RevokeTokenRequest(id=token_id)
        await self._call(self.admin.RevokeToken, request, v1.RevokeTokenResponse)

    async def purge(self) -> None:
        """Removes the bytes of all that was forgotten from every file, however long that takes."""
        await self._call(self.admin.Purge, v1.PurgeRequest(), v1.PurgeResponse, timeout=None)

    async def backup(self, directory: StrPath) -> v1.BackupResponse:
        """Copies the store to a new absolute path on the daemon's machine, with no deadline."""
        request = v1.BackupRequest(directory=os.fspath(directory))
        return await self._call(self.admin.Backup, request, v1.BackupResponse, timeout=None)
