// The runner imports this file. If no note names it, this version of Node loads ES modules out of Assay's sight.
