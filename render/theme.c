#include "render/theme.h"

const struct theme light_theme = {
	.background = 0xffffff,
	.text = 0x1c2128,
	.faint_text = 0x5c6570,
	.rule = 0xd5dae0,
	.states = {[STATE_RUNNING] = 0x2ba57e,
                   [STATE_WOKEN] = 0xf7d154,
                   [STATE_PREEMPTED] = 0xf08a3c,
                   [STATE_BLOCKED] = 0x5fa5ec,
                   [STATE_UNSPLIT] = 0xcdb4e6,
                   [STATE_UNCERTAIN] = 0xcdc9c0,
                   [SHADE_THROTTLED] = 0xb5263c,
                   [SHADE_IDLE] = 0xe2ecf7},
	.label = 0x101418,
};

const struct theme dark_theme = {
	.background = 0x14181e,
	.text = 0xe4e8ed,
	.faint_text = 0x9aa4b0,
	.rule = 0x39414c,
	.states = {[STATE_RUNNING] = 0x2b9c78,
                   [STATE_WOKEN] = 0xdfbd4e,
                   [STATE_PREEMPTED] = 0xd97e39,
                   [STATE_BLOCKED] = 0x5797d7,
                   [STATE_UNSPLIT] = 0xb9a3d1,
                   [STATE_UNCERTAIN] = 0xbcb9b1,
                   [SHADE_THROTTLED] = 0xb02e43,
                   [SHADE_IDLE] = 0x223041},
	.label = 0x101418,
};
