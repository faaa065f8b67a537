pages = home cart search account

bundle: $(pages)
	@minify link-bundle 3.5

$(pages):
	@minify page-$@ 0.1
