/* The Call_Site cell as the library writes it: frames from the inside out, joined by ';'.
 *
 *     /opt/app/solver@3f9a01c2+0x1a2b;+0x1c07;/lib/libc.so.6@93ac61ec+0x27249
 *
 * A frame is a module's path, its build-id (which may be empty) and an address inside the call instruction, as the
 * module's file has it. A frame in the same module as the one before gives only the address. In paths, the characters
 * of CALL_SITE_ESCAPED and control characters are written %XX. */
#pragma once

#define CALL_SITE_ESCAPED "%;@"

enum { CALL_SITE_FRAMES = 4 };
