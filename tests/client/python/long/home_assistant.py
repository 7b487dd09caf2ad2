"""python home_assistant.py FOLDER PORT

Runs Home Assistant Core on loopback with only its voice integrations, and writes an access token to
FOLDER/token. `hass` itself would also load analytics and discovery, which reach the network.
It logs an error where there is no ffmpeg, which only text to speech needs.
"""

import asyncio
import signal
import sys
from pathlib import Path

import probatio
import pymicro_vad
from aiohttp import web
from homeassistant import bootstrap, config_entries, core, core_config, loader, setup
from homeassistant.components.network import util as network
from homeassistant.helpers import http, llm

INTEGRATIONS = ("http", "auth", "api", "input_boolean", "assist_pipeline", "wyoming", "mcp")


class Vad(pymicro_vad.MicroVad):  # type: ignore[misc]
    """Gives the method the name that it had in the version that Home Assistant pins."""

    def Process10ms(self, audio: bytes) -> float:
        return float(self.process_10ms(audio))


class Tools(http.HomeAssistantView):  # type: ignore[misc]
    """Shows what an LLM agent is given: the tools, or one call's result."""

    url = "/test/tools"
    name = "test:tools"

    async def post(self, request: web.Request) -> web.Response:
        hass, asked = request.app[http.KEY_HASS], await request.json()
        context = llm.LLMContext(
            platform="test", context=None, language="en", assistant="conversation", device_id=None
        )
        api = await llm.async_get_api(hass, asked.pop("api"), context)
        if not asked:
            return self.json({t.name: probatio.to_openapi(t.parameters) for t in api.tools})
        return self.json((await api.async_call_tool(llm.ToolInput(**asked))).data)


async def start(folder: Path, port: int) -> core.HomeAssistant:
    config = {
        "http": {"server_host": ["127.0.0.1"], "server_port": port},
        "input_boolean": {"porch_light": {"name": "Porch light"}},
    }
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await setup.async_setup_component(hass, "homeassistant", config)
    await core_config.async_process_ha_core_config(hass, {"time_zone": "UTC", "language": "en"})
    for name in INTEGRATIONS:
        if not await setup.async_setup_component(hass, name, config):
            sys.exit(f"Home Assistant could not set up {name}")

    from homeassistant.components.config import config_entries as dialogs
    from homeassistant.components.homeassistant import exposed_entities
    from homeassistant.components.http.config import async_get_and_load_store

    # Unconfirmed, the address would go back to every interface after five minutes.
    if (address := await async_get_and_load_store(hass)).pending:
        await address.async_promote_pending()
    dialogs.async_setup(hass)
    exposed_entities.async_expose_entity(hass, "conversation", "input_boolean.porch_light", True)
    hass.http.register_view(Tools)

    user = await hass.auth.async_create_user("Test", group_ids=["system-admin"])
    login = await hass.auth.async_create_refresh_token(user, "http://127.0.0.1/")
    await hass.async_start()
    (folder / "token.part").write_text(hass.auth.async_create_access_token(login))
    (folder / "token.part").rename(folder / "token")
    return hass


async def main() -> None:
    pymicro_vad.MicroVad = Vad
    network.async_get_source_ip = lambda _: "127.0.0.1"  # It would open a socket to a public one.
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    hass = await start(Path(sys.argv[1]), int(sys.argv[2]))
    await stopping.wait()
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main())
