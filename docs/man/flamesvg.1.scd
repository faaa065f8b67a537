flamesvg(1)

# NAME

flamesvg - draw folded stacks as an interactive flame graph

# SYNOPSIS

*flamesvg* [_OPTION_...] [_FOLDED_...]

# DESCRIPTION

Adds up profiles and writes one self-contained SVG. In a browser, press *?* for the keys. It takes the
options of flamegraph.pl, with two dashes or one. flame-graphs.md in the manual explains the picture.

# OPTIONS

@include folded-input.inc

*--factor* _N_
	Multiply the counts by _N_.

*--total* _N_
	The count, before *--factor*, that the whole width stands for, to draw several graphs to one
	scale. It is ignored, with a warning, if too small.

## Layout

*--sort* name|weight
	Order neighbours by name, which is the default, or the heaviest first.

*--flamechart*
	Keep the input's order from left to right, and merge only neighbours.

*--reverse*
	Merge stacks from the leaf, to see who calls a function.

*--inverted*
	Draw an icicle graph, with the root on top.

*--width* _PIXELS_
	A fixed width, of 50 or more. By default the picture fills the window, and
	is 1200 wide as an image.

*--height* _PIXELS_
	The height of every row. The default is the font size plus 6, and the still
	picture then squeezes the rows past its last label, if over six.

*--minwidth* _PIXELS_|_N_%
	Prune narrower frames, which still count in their callers. By default frames under 0.1 pixel are
	not drawn, but up to 50,000 in all are kept for zooming.

## Text

*--title* _TEXT_, *--subtitle* _TEXT_
	The headings.

*--notes* _TEXT_
	Notes, shown under the headings or in the viewer's help.

*--nametype* _TEXT_
	What the status line calls a frame. The default is "Function:".

*--nameattr* _FILE_
	Lines of a frame's name and _KEY_=_VALUE_ fields, parted by tabs. *title* replaces its title,
	*href* and *target* make a link, and other keys go on its group. *g_extra* and *a_extra* are
	markup for the group and the link. Scripts are left out.

*--fonttype* _FAMILY_
	The font. The default is Helvetica, or one with the same widths.

*--fontsize* _PIXELS_
	The default is 12.

*--fontwidth* _RATIO_
	The font's average width over its size, by which the still picture cuts
	labels. The default is 0.59.

*--encoding* _NAME_
	The encoding of the file, and of names and headings that are not UTF-8.
	It must extend ASCII, as ISO-8859-1 does.

## Colour

*--colors* _PALETTE_, *--color* _PALETTE_
	Colour by name, even if there are states: *hot* (the default without
	states), *mem*, *io*, *wakeup*, *chain* (for off-wake stacks), *red*,
	*green*, *blue*, *aqua*, *yellow*, *purple* or *orange*; or *java*, *js* or
	*perl*, which tell that language from C++ and the kernel.

*--hash*
	Colour by name. A name has the same shade in every graph.

*--random*
	Give each frame an arbitrary shade, the same on every run.

*--cp*
	Take colours from _./palette.map_, and add new names to it. Its lines are
	_NAME_->rgb(_R_,_G_,_B_).

*--bgcolors* _COLOR_
	The background: *yellow*, *blue*, *green*, *grey* or #_rrggbb_. It also
	settles the theme.

*--theme* auto|light|dark
	The default, *auto*, follows the reader's preference.

*--delta* total|self
	Colour a differential by each frame's total change, which is the default,
	or by its own, as flamegraph.pl does.

*--negate*
	Swap a differential's red and blue.

@include general.inc

# FILE FORMAT

A frame is <g><title>lookup (148,210 us, 12.34%)</title><rect/><text/></g>, to three decimals. A
differential's title goes on "; before 50,000, after 148,210, change +98,210, +196.4%)".

The exact profile is in <metadata>, as <profile xmlns="urn:offcpu-tools:flamesvg"> with *version*
(1; others are refused), *columns* (1 or 2) and, if the tree grows from the leaves, *reversed*="true".
It holds <unit>, if known; <names>, one a line from 0, with backslashes and unprintable bytes as \\xNN;
the viewer's private <settings>; and <rows>, depth first, each under the last frame of one less depth:

*f* _DEPTH NAME_
	A frame.

*s* _DEPTH BEFORE AFTER_
	Stacks that end here. With one column, _BEFORE_ is 0.

*p* _DEPTH BEFORE AFTER_ [_NAME_]
	Stacks that go on through pruned frames, with their state frame.

With the names app and [blocked:disk], the rows "f 1 0" and "p 2 0 7 1" hold
"app;[pruned];[blocked:disk] 7".

# EXAMPLES

```
flamesvg --color=io --countname=us offcputime.txt > io.svg
flamesvg --reverse --inverted --sort weight old.svg > callers.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *fold-diff*(1), *fold-filter*(1), *fold-top*(1)
