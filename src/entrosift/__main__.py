from entrosift.cli import main

raise SystemExit(main())
