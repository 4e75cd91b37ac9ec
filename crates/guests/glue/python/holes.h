// Keeps what a run allocates on few pages, since each page that it writes to is copied back after it.
#pragma once

// Takes the small holes of the heap out of use for good. It is the last thing to do before an image is made.
void plug_small_holes(void);
