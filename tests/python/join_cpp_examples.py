"""Writes the manual's C++ examples as one program, which runs the one at the PAGE:LINE it is given.

A block is the body of a function, unless it has a `main` of its own.
"""

import re
import sys
from pathlib import Path

from manual import ROOT, Block, written_in

OPENING = """\
#include <iostream>
#include <lanefuse/lanefuse.hpp>
namespace lf = lanefuse;
"""
CLOSING = """\
#line 1 "main of the examples"
int main(int, char** arguments) try {{
  std::map<std::string, void (*)()>{{{entries}}}.at(arguments[1])();
}} catch (const lf::Error& error) {{
  std::cerr << error.what() << '\\n';
  return 1;
}}
"""
MAIN = "int main()"


def as_function(block: Block, name: str) -> str:
    place = f'#line {block.line} "{ROOT / block.page}"\n'
    if MAIN in block.text:
        return place + block.text.replace(MAIN, f"void {name}()")
    body = re.sub(r"^#include <lanefuse/lanefuse.hpp>$", "", block.text, flags=re.MULTILINE)
    return f"void {name}() {{\n{place}{body}}}\n"


def program() -> str:
    # Whole programs come last, since what they include may define macros.
    blocks = sorted(written_in("cpp"), key=lambda block: MAIN in block.text)
    functions = "".join(as_function(block, f"example_{k}") for k, block in enumerate(blocks))
    entries = ", ".join(f'{{"{block}", example_{k}}}' for k, block in enumerate(blocks))
    return OPENING + functions + CLOSING.format(entries=entries)


if __name__ == "__main__":
    source, text = Path(sys.argv[1]), program()
    # Left untouched, it is not compiled again after a change to the prose.
    if not source.exists() or source.read_text() != text:
        source.write_text(text)
