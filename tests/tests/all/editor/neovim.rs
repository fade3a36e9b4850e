//! The server with a real client: Neovim, headless, set up with the lines of docs/editors.md.

use std::process::Command;
use std::{env, fs};

use reknit_tests::current_tools;

use super::*;

const SCRIPT: &str = r#"
vim.cmd.edit("main.rk")
local function await(what, condition) assert(vim.wait(60000, condition, 10), "no " .. what) end
local function line(number) return vim.fn.getline(number) end
await("client", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)

vim.api.nvim_buf_set_lines(0, 10, 11, false, { "    let half = /* 😀 */ conut / 2;" })
await("diagnostic", function() return #vim.diagnostic.get(0, { severity = 1 }) > 0 end)
local found = vim.diagnostic.get(0, { severity = 1 })[1]
io.write("marked ", line(11):sub(found.col + 1, found.end_col), "\n")

vim.api.nvim_win_set_cursor(0, { 11, found.col })
vim.lsp.buf.code_action({ apply = true })
await("cure", function() return #vim.diagnostic.get(0) == 0 end)
io.write(line(11), "\n")

vim.lsp.inlay_hint.enable()
await("hint", function() return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
io.write("hint ", vim.lsp.inlay_hint.get({ bufnr = 0 })[1].inlay_hint.label, "\n")

vim.fn.search("grown")
vim.lsp.buf.rename("larger")
await("rename", function() return line(13):find("larger") ~= nil end)
vim.lsp.buf.definition()
await("jump", function() return vim.fn.expand("%:t") == "shapes.rk" end)
io.write("at ", vim.fn.expand("<cword>"), "\n")
"#;

#[test]
fn neovim_shows_fixes_renames_and_jumps() {
    let Some(tools) = current_tools("the test with Neovim") else { return };
    let docs =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/editors.md")).unwrap();
    let setup = docs.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("main.rk", MAIN), ("shapes.rk", SHAPES), ("init.lua", setup), ("test.lua", SCRIPT)]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut neovim = Command::new(tools.join("bin/nvim"));
    neovim
        .args(["--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", "test.lua"])
        .current_dir(&folder);
    neovim.env("PATH", release_binary().parent().unwrap()).env("HOME", folder.path());
    let output = neovim.output().expect("scripts/setup --tests installs Neovim");
    let expected =
        "marked conut\n    let half = /* 😀 */ count / 2;\nhint lanes may part\nat larger\n";
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        expected,
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
