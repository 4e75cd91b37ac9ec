#pragma once

// Ends the sandbox unless CPython and its allocator lay out their data as the glue takes them to.
void check_layouts(void);
