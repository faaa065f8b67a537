flamesvg(1)

# NAME

flamesvg - draw folded stacks as an interactive flame graph

# SYNOPSIS

*flamesvg* [_OPTION_...] [_FOLDED_...]

# DESCRIPTION

Adds up the profiles in its operands, or in standard input, and writes one
self-contained SVG file. In a browser it has tooltips, zoom and search; press
*?* for the keys. With scripts off it is a still picture. The file holds the
exact profile, which every command that reads folded stacks can read back.

A frame is as wide as the stacks that pass through it. If they have states, it
has the colour of its main one: blue for blocked, orange for preempted, yellow
for woken, green for running. With two counts on each line, width is the count
after, red grew, blue shrank, and stacks that are gone are drawn at the right.

A trailing *\_[k]*, *\_[i]*, *\_[j]* or *\_[w]* marks a kernel, inlined, JIT or
waker frame, and is not shown. The frames *-* and *--* are grey separators.

It takes the options of flamegraph.pl, with two dashes or one.

# OPTIONS

@include folded-input.inc

*--factor* _N_
	Multiply the counts by _N_.

*--total* _N_
	The count, before *--factor*, that the whole width stands for. It draws
	several graphs to one scale. If it is less than the input's total, it is
	ignored with a warning.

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
	picture then squeezes rows that are past its last label.

*--minwidth* _PIXELS_|_N_%
	Leave out narrower frames. They still count in their callers, and the
	picture says how much was left out. By default frames under 0.1 pixel are
	not drawn, but are kept for zooming, up to 50,000 frames in all.

## Text

*--title* _TEXT_, *--subtitle* _TEXT_
	The headings.

*--notes* _TEXT_
	Notes, shown under the headings or in the viewer's help.

*--nametype* _TEXT_
	What the status line calls a frame. The default is "Function:".

*--nameattr* _FILE_
	Attributes for frames. Each line has a frame's name and _KEY_=_VALUE_
	fields, parted by tabs. *title* replaces the frame's title, and *href* and
	*target* make it a link. Other keys, such as *class* and *id*, go on its
	group. *g_extra* and *a_extra* hold further attributes, as markup, for the
	group and the link. Attributes that would run a script are left out, with a
	warning.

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

# EXAMPLES

```
offcpu-fold perf.data | flamesvg > offcpu.svg
fold-diff before.folded after.folded | flamesvg -o change.svg
flamesvg --color=io --countname=us offcputime.txt > io.svg
flamesvg --reverse --inverted --sort weight old.svg > callers.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *fold-diff*(1), *fold-filter*(1), *fold-top*(1)
