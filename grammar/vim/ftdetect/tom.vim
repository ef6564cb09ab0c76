autocmd BufRead,BufNewFile *.tom setlocal filetype=tom commentstring=//\ %s shiftwidth=2 expandtab
